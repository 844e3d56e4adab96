"""Run folders in; tables, figures and a web page out."""
