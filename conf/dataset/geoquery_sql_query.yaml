defaults: [geoquery_sql_question, _self_]
name: geoquery_sql_query
split: query
