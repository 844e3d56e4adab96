defaults: [geoquery_logic_question, _self_]
name: geoquery_logic_query
split: query
