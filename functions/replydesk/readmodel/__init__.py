"""The read model: a SQL copy of the table, from which lists, searches and reports are answered.

The table is the source of truth, and the copy can be dropped and filled again. `schema` defines it, `projector` keeps
it up to date, and the other modules query it.
"""
