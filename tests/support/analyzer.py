"""Google's own SQL analyzer, set up as BigQuery is. It is stricter than the local warehouse."""

import re
from functools import cache

from zetasql.api import Analyzer, CatalogBuilder, TableBuilder
from zetasql.types import (
    AnalyzerOptions,
    ArrayType,
    LanguageOptions,
    NameResolutionMode,
    ProductMode,
    Type,
    TypeKind,
    ZetaSQLBuiltinFunctionOptions,
)

from support.statements import TABLE_NAME


def analyze(sql, tables):
    """Raises if BigQuery's analyzer rejects the statement. `tables` maps `project.dataset.table` to column types."""
    catalog = CatalogBuilder("warehouse").with_builtin_functions(
        ZetaSQLBuiltinFunctionOptions(language_options=_language())
    )
    for name, columns in tables.items():
        table = TableBuilder(name)
        for column, data_type in columns.items():
            table.add_column(column, _type(data_type))
        catalog.add_table(table.build())
    analyzer = Analyzer(AnalyzerOptions(language_options=_language()), catalog.build())
    return analyzer.analyze_statement(TABLE_NAME.sub(r"`\1.\2.\3`", sql))


@cache
def _language():
    language = LanguageOptions.maximum_features()
    language.product_mode = ProductMode.PRODUCT_EXTERNAL
    language.name_resolution_mode = NameResolutionMode.NAME_RESOLUTION_DEFAULT
    language.reserved_keywords = ["QUALIFY"]
    return language


def _type(name):
    if element := re.fullmatch(r"ARRAY<(.+)>", name):
        return Type(type_kind=TypeKind.TYPE_ARRAY, array_type=ArrayType(element_type=_type(element[1])))
    return Type(type_kind=TypeKind["TYPE_" + name.replace("FLOAT64", "DOUBLE")])
