"""The FastAPI service that people write by hand. Arguments: the saved model, host and port."""

import sys

import joblib
import numpy as np
import pandas as pd
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

model = joblib.load(sys.argv[1])
app = FastAPI()


class Lists(BaseModel):
    rows: list[list[float]]


class Objects(BaseModel):
    rows: list[dict[str, float | str]]


class Answer(BaseModel):
    predictions: list[float]


# Async handlers skip the thread pool, which is the quicker way on one core.
@app.post("/lists")
async def predict_lists(body: Lists) -> Answer:
    return Answer(predictions=model.predict(np.array(body.rows)).tolist())


@app.post("/objects")
async def predict_objects(body: Objects) -> Answer:
    return Answer(predictions=model.predict(pd.DataFrame(body.rows)).tolist())


uvicorn.run(app, host=sys.argv[2], port=int(sys.argv[3]), access_log=False)
