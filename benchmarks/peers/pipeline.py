"""Save a scikit-learn least-squares model of y. Arguments: the CSV file and the model's path."""

import sys

import joblib
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

features = pd.read_csv(sys.argv[1])
target = features.pop("y")
categories = list(features.select_dtypes(exclude="number"))
if categories:
    one_hot = OneHotEncoder(drop="first", sparse_output=False)
    encoder = make_column_transformer((one_hot, categories), remainder=StandardScaler())
else:
    encoder = StandardScaler()
    features = features.to_numpy()
model = make_pipeline(encoder, LinearRegression())
model.fit(features, target)
joblib.dump(model, sys.argv[2])
