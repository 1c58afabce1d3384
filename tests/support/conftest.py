import pytest


@pytest.fixture(params=["traced", "eager"])
def mode(request):
    tf = pytest.importorskip("tensorflow")
    tf.config.run_functions_eagerly(request.param == "eager")
    yield request.param
    tf.config.run_functions_eagerly(False)
