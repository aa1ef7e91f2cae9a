from tests.cli.conftest import assay

__all__ = ["assay"]
