def test_a_run_is_rated_found_exported_deleted_and_imported(wayline):
    id = wayline("run", "echo.yaml", "--input", "text=Refund order 7", "--json")[1]["run"]
    wayline("run", "echo.yaml")
    shown = wayline("show", id, "--json")
    assert wayline("runs", "rate", id, "down", "--comment", "Rude")[0] == 0
    assert wayline("runs", "export", id) == (0, f"Echo-{id}.json\n")
    assert wayline("runs", "delete", id)[0] == 0
    assert wayline("runs", "--search", "refund", "--json") == (0, [])
    assert wayline("runs", "import", f"Echo-{id}.json") == (0, f"{id}\n")
    _, [found] = wayline("runs", "--search", "refund rude", "--rating", "down", "--json")
    assert (found["run"], found["origin"]) == (id, "import")
    assert wayline("show", id, "--json") == shown
    for refused in (["import", "echo.yaml"], ["import", "none"], ["export", id, "-o", "no/such"]):
        assert wayline("runs", *refused)[0] == 2
