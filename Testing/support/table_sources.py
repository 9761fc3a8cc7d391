"""Writing the file that says how a test's table was measured."""

from RadReceptorLogic.cohort import table_sources
from RadReceptorLogic.outputs import writing


def write_sources(table, sources, synthetic=False):
    with writing(replace=True) as outputs:
        table_sources.write_sources(outputs, table, sources, synthetic)
