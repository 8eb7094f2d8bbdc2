from builder_app.ui.errors import log_page_error


def test_a_scripts_failure_is_logged_but_not_a_deferred_resize(monkeypatch):
    logged = []
    monkeypatch.setattr("builder_app.ui.errors.logger.error", lambda _, error: logged.append(error))
    log_page_error(Exception("ResizeObserver loop completed with undelivered notifications."))
    log_page_error(failure := Exception("x is not a function"))
    assert logged == [failure]
