from tests.models.conftest import no_real_providers, provider  # noqa: F401
from tests.tools.conftest import site, sites  # noqa: F401
