"""Draws the app's toasts. An error's backticks become code, as they do beside a field."""

import reflex as rx
from reflex.vars import VarData
from reflex_components_sonner.toast import Toaster, toast_ref


class ToasterWithCode(Toaster):
    def add_hooks(self) -> list[rx.Var | str]:
        """Every `rx.toast` calls the function that Reflex's own hook has just stored."""
        imports = {"$/canvas/widgets/toasts.tsx": [rx.ImportVar(tag="withCodeInErrors")]}
        wrapping = f"{toast_ref!s} = withCodeInErrors({toast_ref!s})"
        return [rx.Var(wrapping, _var_data=VarData(imports=imports))]
