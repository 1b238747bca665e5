"""How far the local read model has got in the stream. It is stored in the read model's file, and is lost with it."""

from collections.abc import Callable

from sqlalchemy import Column, Connection, MetaData, Table, Text, delete, insert, select
from sqlalchemy.schema import CreateTable

from replydesk.readmodel import schema
from replydesk.store.database import Database
from replydesk.store.database_schema import DatabaseSchema

_position = Table("stream_position", MetaData(), Column("token", Text, primary_key=True))


class StreamPosition:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._schema = DatabaseSchema(database, schema.metadata, schema.VERSION)
        database.write(lambda connection: connection.execute(CreateTable(_position, if_not_exists=True)))
        if not self._schema.is_current():
            self.write(None)

    def read(self) -> str | None:
        """Return the token of the last change that was projected. None means that the tables must be made again."""
        return next((str(row.token) for row in self._database.rows(select(_position))), None)

    def write(self, token: str | None) -> None:
        def replace(connection: Connection) -> None:
            connection.execute(delete(_position))
            if token:
                connection.execute(insert(_position).values(token=token))

        self._database.write(replace)

    def start_again(self, new_position: Callable[[], str]) -> None:
        """Replace the tables with empty ones."""
        self.write(None)
        self._schema.recreate(lambda: self.write(new_position()))
