from tests.models.conftest import no_real_providers, provider

__all__ = ["no_real_providers", "provider"]
