"""Notes on what the reader decided alone, in English and Spanish."""

from dataclasses import dataclass, field, replace
from typing import Any

from arboleda.messages.errors import quoted

_WORDING = {
    "above_header": (
        "Lines above the table were skipped: {count}, starting with {value}. --header overrules this.",
        "Se omitieron líneas encima de la tabla: {count}, empezando por {value}. --header lo cambia.",
    ),
    "no_header": (
        "Line {line} looks like data, so the columns are named by position. --header {line} overrules this.",
        "La línea {line} parece de datos, así que las columnas se nombran por posición. "
        "--header {line} lo cambia.",
    ),
    "row_names": (
        "The header on line {line} is one field short, so each row's first field is read as {value}.",
        "Al encabezado de la línea {line} le falta un campo, así que el primero de cada fila se lee como "
        "{value}.",
    ),
    "units_row": (
        "Line {line} was skipped as units or a second header. --header overrules this.",
        "La línea {line} se omitió por ser de unidades o un segundo encabezado. --header lo cambia.",
    ),
    "below_table": (
        "Lines below the table were skipped: {count}, starting with {value} on line {line}.",
        "Se omitieron líneas debajo de la tabla: {count}, empezando por {value} en la línea {line}.",
    ),
    "blank_rows": (
        "Blank rows were predicted with every value missing, so that the output lines up: {count}, "
        "the first on line {line}.",
        "Las filas en blanco se predijeron con todos los valores ausentes, para alinear la salida: {count}, "
        "la primera en la línea {line}.",
    ),
    "blank_end": (
        "Blank rows below the table have no prediction: {count}, from line {line}.",
        "Las filas en blanco debajo de la tabla no tienen predicción: {count}, desde la línea {line}.",
    ),
    "empty_lines": (
        "Empty lines among the rows have no row in the output: {count}, the first on line {line}.",
        "Las líneas vacías entre las filas no tienen fila en la salida: {count}, "
        "la primera en la línea {line}.",
    ),
    "totals_row": (
        "Line {line}, {value}, was skipped as a row of totals.",
        "La línea {line}, {value}, se omitió por ser una fila de totales.",
    ),
    "sheet": (
        "Read the sheet {value}, one of {count}. --sheet picks another.",
        "Se leyó la hoja {value}, una de {count}. --sheet elige otra.",
    ),
    "repeated_name": (
        "Two columns are named {column}; the later one is now {value}.",
        "Dos columnas se llaman {column}; la segunda es ahora {value}.",
    ),
    "not_numbers": (
        "{column} holds numbers; other cells count as missing: {count}, such as {value} on line {line}.",
        "{column} contiene números; las celdas que no lo son cuentan como ausentes: {count}, "
        "como {value} en la línea {line}.",
    ),
    "not_dates": (
        "{column} holds dates; other cells count as missing: {count}, such as {value} on line {line}.",
        "{column} contiene fechas; las celdas que no lo son cuentan como ausentes: {count}, "
        "como {value} en la línea {line}.",
    ),
    "mixed": (
        "{column} mixes numbers with words such as {value} and is read as categories. "
        "If the words mean no value, name them with --missing.",
        "{column} mezcla números con palabras como {value} y se lee como categorías. "
        "Si las palabras significan sin valor, indíquelas con --missing.",
    ),
    "unit": (
        "{column} is read as numbers in {value}.",
        "{column} se lee como números en {value}.",
    ),
    "thousands": (
        "In {column}, the comma of {value} is read as a thousands mark. --decimal , overrules this.",
        "En {column}, la coma de {value} se lee como separador de miles. --decimal , lo cambia.",
    ),
    "mark_is_level": (
        "In {column}, {value} is read as a category. If it means no value, give --missing {value}.",
        "En {column}, {value} se lee como una categoría. Si significa sin valor, indique --missing {value}.",
    ),
    "mark_is_no_class": (
        "In {column}, {value} is read as no value. If it is a class, give --categorical {column}.",
        "En {column}, {value} se lee como sin valor. Si es una clase, indique --categorical {column}.",
    ),
    "respelled": (
        "In {column}, {value} is read as {other}. --categorical keeps every spelling apart.",
        "En {column}, {value} se lee como {other}. --categorical distingue cada grafía.",
    ),
    "unseen": (
        "In {column}, values that the model never saw count as missing: {count}, "
        "such as {value} on line {line}.",
        "En {column}, los valores que el modelo nunca vio cuentan como ausentes: {count}, "
        "como {value} en la línea {line}.",
    ),
    "lacking": (
        "Rows left out because they have no {column}: {count}, the first on line {line}.",
        "Filas excluidas por no tener {column}: {count}, la primera en la línea {line}.",
    ),
    "repeated_id": (
        "{column} looks like an id that repeats. If new rows will have new ids, score with --group {column}.",
        "{column} parece un identificador que se repite. Si las filas nuevas tendrán otros, "
        "evalúe con --group {column}.",
    ),
}


@dataclass(frozen=True)
class Note:
    """A decision that the user should hear of. It is data until shown, so a report can translate it."""

    topic: str
    column: str = ""
    value: Any = field(default="", compare=False)
    other: Any = field(default="", compare=False)
    line: int = field(default=0, compare=False)
    count: int = field(default=0, compare=False)

    def text(self, lang: str = "en") -> str:
        english, spanish = _WORDING[self.topic]
        return (spanish if lang == "es" else english).format(
            column=quoted(self.column),
            value=quoted(self.value),
            other=quoted(self.other),
            line=self.line,
            count=self.count,
        )


def add_up(notes: list[Note], note: Note) -> None:
    """Add the note, or only its count if the list already has one on that topic and column."""
    if note in notes:
        place = notes.index(note)
        notes[place] = replace(notes[place], count=notes[place].count + note.count)
    else:
        notes.append(note)
