_target_: metacomp.datamodules.datasets.funql.GeoQueryFunql
# nqg_standard, nqg_template_1, nqg_tmcd_1, nqg_length_1, csl_template_1 to 3, csl_tmcd_1 to 3, or csl_length
split: nqg_standard
name: geoquery_funql_${.split}
trees: brackets
