import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import scale

from app.engine.families.mlp import loops
from app.engine.families.mlp.settings import NetworkSettings
from app.engine.families.mlp.trainer import Trainer
from app.engine.families.scaling import Scaling
from app.engine.objectives.objective import SquaredError
from app.engine.steps.pipeline import Pipeline
from app.errors import FitFailed
from tests.engine.building import NO_VALIDATION, fit, matrix_table, predict

X, Y = make_friedman1(1000, noise=1, random_state=0)


def trained(validation=NO_VALIDATION, **options):
    return fit(matrix_table(X, Y), estimator={"kind": "mlp", **options}, validation=validation)


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_gradients_match_finite_differences_of_the_served_network(activation):
    rng = np.random.default_rng(0)
    settings = NetworkSettings(3, (5, 4), activation, 0.0, 0.1, epochs=1, batch_size=9)
    shapes = (9, 3), 9, 9, settings.parameters
    Z, y, offset, parameters = (rng.standard_normal(shape, np.float32) for shape in shapes)
    weight = rng.random(9, np.float32)
    objective = SquaredError()
    trainer = Trainer(settings, Scaling(None, 0.0, 1.0, 9.0, objective), 1.0, seed=0)
    gradient = np.empty_like(parameters)
    network = parameters, np.array(settings.widths), activation == "tanh"
    compiled = loops.compiled_gradient(objective.gradient)
    loops.backpropagate(
        *network, compiled, (0.0, 7.0, 2.0, 0.5), (Z, y, weight, offset), np.arange(9), gradient
    )

    def loss(step):
        scores = Pipeline.of(*trainer.steps(parameters + step)).apply(Z)
        return np.mean(weight * objective.loss(y, scores + offset))

    steps = np.eye(len(parameters), dtype=np.float32) / 2**10
    assert gradient == pytest.approx(
        [(loss(step) - loss(-step)) * 2**9 for step in steps], abs=2e-3
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_learns_as_well_as_scikit_learn():
    model = trained(epochs=30, batch_size=50, early_stopping=False)
    options = {"batch_size": 50, "learning_rate_init": 0.003, "max_iter": 30, "random_state": 0}
    oracle = MLPRegressor(hidden_layer_sizes=(64, 64), **options).fit(scale(X), scale(Y))
    fresh_X, fresh_y = make_friedman1(1000, noise=1, random_state=1)
    expected = oracle.predict((fresh_X - X.mean(axis=0)) / X.std(axis=0)) * Y.std() + Y.mean()
    assert np.mean((predict(model, fresh_X) - fresh_y) ** 2) < 1.1 * np.mean(
        (expected - fresh_y) ** 2
    )


def test_early_stopping_restores_an_earlier_epoch():
    model = trained()
    epochs = len(model.history.train)
    assert epochs < model.spec.estimator.epochs
    assert predict(trained(epochs=epochs - 1), X) == pytest.approx(predict(model, X), rel=1e-12)


def test_the_history_ends_at_the_reported_errors():
    model = trained(validation={"kind": "holdout"}, epochs=5, early_stopping=False)
    assert model.history.learning_rate == [0.003] * 5
    assert model.history.train[-1] == pytest.approx(model.report.metrics.train.mse, rel=1e-4)
    assert model.history.validation[-1] == pytest.approx(
        model.report.metrics.validation.mse, rel=1e-4
    )
    assert "not_converged" in [notice.code for notice in model.report.warnings]


def test_averaged_networks_beat_one_and_cross_validation_chooses_their_epochs():
    fresh_X, fresh_y = make_friedman1(1000, noise=0, random_state=1)
    one = trained(early_stopping="cross_validated")
    epochs = one.spec.estimator.epochs
    several = trained(early_stopping="cross_validated", epochs=epochs, networks=4)
    errors = [np.mean((predict(model, fresh_X) - fresh_y) ** 2) for model in (one, several)]
    assert errors[1] < 0.9 * errors[0]
    assert len(several.history.train) == epochs < 1000
    assert several.report.warnings == []


def test_weight_decay_flattens_the_network():
    assert predict(trained(alpha=10, early_stopping=False, epochs=30), X).std() < 0.01 * Y.std()


def test_a_wild_learning_rate_diverges():
    with pytest.raises(FitFailed, match="lower learning_rate"):
        trained(learning_rate=1e6, epochs=3)
