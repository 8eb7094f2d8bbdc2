"""The Providers section: a row for each, which opens into its form."""

import reflex as rx

from builder_app.ui.parts import icon
from builder_app.ui.settings.parts import (
    PRESSED_BUTTON,
    field,
    folding_row,
    notice,
    remove_button,
    save_and_test,
    section,
)
from builder_app.ui.settings.state import KEY_FIELD, ProviderRow, SettingsState


def providers() -> rx.Component:
    return section(
        "Providers",
        "Keys are encrypted on this machine and never shown again. One found in the environment "
        "is used only when you test or choose one of its models.",
        rx.foreach(SettingsState.provider_rows, _provider),
    )


def _provider(row: ProviderRow) -> rx.Component:
    return folding_row(
        rx.el.span(row.label, class_name="settings-name"),
        rx.el.span(row.status, data_standing=row.standing, class_name="settings-status"),
        icon("chevron-down", 14),
        is_open=SettingsState.open_provider == row.name,
        on_toggle=SettingsState.toggle_provider(row.name),
        form=_form(row),
    )


def _form(row: ProviderRow) -> rx.Component:
    remove = remove_button(SettingsState.remove_provider)
    return rx.el.form(
        rx.el.div(
            field("API key", "key", id=KEY_FIELD, type="password", placeholder=row.key_hint),
            field("Model to test", "model", default_value=row.model),
            field("Address", "address", default_value=row.address, placeholder=row.address_hint),
            field(
                "Calls at once",
                "concurrency",
                default_value=row.concurrency,
                placeholder="Automatic",
                input_mode="numeric",
            ),
            class_name="provider-fields",
        ),
        rx.el.div(*save_and_test(), rx.cond(row.is_saved, remove), class_name="settings-line"),
        notice(row.name),
        on_submit=lambda form: SettingsState.save_provider(form, PRESSED_BUTTON),
        aria_label=row.label,
        class_name="settings-form",
    )
