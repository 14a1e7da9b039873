"""Upload a CSV file to H2O and fit least squares. Arguments: URL, file, target, features."""

import sys

import h2o
from h2o.estimators import H2OGeneralizedLinearEstimator

from benchmarks.peers.protocol import time_on_request

url, file, target, *features = sys.argv[1:]


def upload_and_train() -> H2OGeneralizedLinearEstimator:
    model = H2OGeneralizedLinearEstimator(family="gaussian", lambda_=0)
    model.train(x=features, y=target, training_frame=h2o.upload_file(file))
    return model


h2o.connect(url=url, verbose=False)
h2o.no_progress()
time_on_request(upload_and_train, lambda model: model.mse())
