"""Looking straight into a database, whatever tables it has."""

from sqlalchemy import JSON, Text, cast, select

from bot.store.tables import metadata


async def everything(db):
    """Each table's rows, with documents as their text."""
    async with db.read() as tx:
        return {
            table.name: [
                row._asdict()
                for row in await tx.execute(
                    select(*(cast(c, Text) if isinstance(c.type, JSON) else c for c in table.c)).order_by(
                        *table.primary_key
                    )
                )
            ]
            for table in metadata.sorted_tables
        }


async def places_of(word, db):
    """Every `table.column` that holds it."""
    return {
        f"{table}.{column}"
        for table, rows in (await everything(db)).items()
        for row in rows
        for column, value in row.items()
        if word in str(value)
    }
