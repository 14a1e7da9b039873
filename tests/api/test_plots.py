from tests.server import CARS, problem


def test_plots_outlive_the_dataset(server):
    dataset = server.upload(CARS)
    plots = f"/models/{server.train(dataset, 'mpg')['id']}/plots"
    assert server.http.delete(f"/datasets/{dataset['id']}").status_code == 204
    png = server.http.get(f"{plots}/fit.png")
    svg = server.http.get(f"{plots}/mse-history.svg")
    assert (png.headers["content-type"], png.content[:4]) == ("image/png", b"\x89PNG")
    assert svg.headers["content-type"] == "image/svg+xml"
    assert "Mean squared error" in svg.text
    problem(server.http.get(f"{plots}/search.svg"), 404, "no_search")
    assert "residuals" in problem(server.http.get(f"{plots}/pie.svg"), 422)
