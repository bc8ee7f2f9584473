"""Makes up a believable value for a column, from its type and its name."""

import base64
import re
import uuid
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from faker import Faker

from project_tools.add.choices import PEOPLE
from project_tools.add.samples.people import person
from project_tools.data_types import DataType

_LOCALES = {"ja": "ja_JP"}
# How a column's name ends, and the part of a person for it. The first match wins.
_PERSONAL = {
    "(first|given)_?name|^名": "first_name",
    "(last|family)_?name|surname|^姓": "last_name",
    "zip|postal|post|郵便": "postcode",
    "country_code": "country_code",
    "country|国名": "country",
    "prefecture|pref|province|都道府県": "region",
    "city|市区町村": "city",
    "street|street_address|address_?(line_?)?1|番地": "street",
    "address|住所": "address",
    f"(full|{PEOPLE})_?(name|名)|氏名": "name",
}
# The same for Faker's methods. These are tried first.
_TEXTS = {
    "e?_?mail(_?address)?|メール(アドレス)?": "safe_email",
    "user_?name|login": "user_name",
    "phone|tel|mobile|電話": "phone_number",
    "ip(_?address)?": "ipv4_private",
    "company|会社": "company",
    "currency|通貨": "currency_code",
    "colou?r": "color_name",
    "url|uri|website|page_location|referrer": "url",
}
_KANA = "_?(kana|furigana|yomi|カナ|かな|フリガナ|ふりがな)"
_NUMBERS = {
    "age|年齢": (18, 80),
    "year": (2020, 2024),
    "month|count|quantity|qty|数量": (1, 12),
    "percent|percentage|pct": (1, 100),
    "rate|ratio|share|率": (0, 1),
    "lat|latitude|lon|lng|longitude": (30, 45),
    "amount|price|total|cost|fee|tax|revenue|balance|score|weight|金額|価格|単価": (1, 9999),
}
_TAX_RATE = "(tax|vat)_?rate|税率"
_STATES = ("status|state|type|category|kind|状態|区分|種別", ["active", "pending", "closed"])
# How the name of a STRING ends if it holds a value of another type.
_IN_TEXT = {
    "_at|_?timestamp|_?datetime|_time|日時": "timestamp",
    "(?<!up)date|_on|birthday|dob|日付|年月日|(?<!曜)日": "date",
    "_?flag|_?flg|フラグ": "flag",
}
CREATED = "created|start|started|from|作成|登録|開始"
CHANGED = "updated|modified|更新"
PERIOD = timedelta(60)
_BIRTH = "birth|birthday|birthdate|born|dob|生年月日"
# The first day and the number of days, within a table's period. These keep a row's times in order.
_DAYS = {
    CREATED: (0, 20),
    "synced|extracted|loaded": (56, 1),
    CHANGED: (45, 10),
    "end|ended|to|until|closed|deleted|終了|削除": (40, 5),
    "": (20, 20),
}
_TIME_FORMATS = {
    "date": "%Y-%m-%d",
    "datetime": "%Y-%m-%d %H:%M:%S",
    "timestamp": "%Y-%m-%d %H:%M:%S",
    "time": "%H:%M:%S",
}
IDENTIFIER = "id|uuid|key|code|no|number|sku|番号|コード"


def is_about(name: str, words: str) -> bool:
    """Whether a column's name has one of these words. Japanese and createdAt have no separator between words."""
    return not words or bool(re.search(rf"(?<![a-z])({words})(at|date)?(?![a-z])", name.rpartition(".")[2]))


def _ends_with(name: str, words: str) -> bool:
    """`city_name` is a city and `phone_number` a phone, but `mobile_brand_name` is no mobile."""
    return bool(re.search(rf"(?<![a-z])({words})(_?(name|number|no|code|\d)|名|番号)?$", name.rpartition(".")[2]))


class Origin(NamedTuple):
    """A table's name, the start of its period, and the day of its sample if it has one for each day."""

    label: str
    start: datetime
    shard: str | None = None


class MadeUp:
    def __init__(self, language: str) -> None:
        self._locale = _LOCALES.get(language, "en_US")
        self._faker, self._for_people = Faker(self._locale), Faker(self._locale)
        self._people: dict[tuple[str, int], dict[str, str]] = {}

    def values(self, table: Origin, name: str, data_type: DataType, count: int, *, unique: bool) -> list[object]:
        """The same column always gets the same values, and more rows only add to them."""
        self._faker.seed_instance(f"{table.label}.{name}")
        made = [self._value(table, name, data_type, number, unique) for number in range(1, count + 1)]
        if data_type.kind != "string":
            return made
        longest, values = int(data_type.size) if data_type.size.isdigit() else None, dict[object, None]()
        if not unique:
            return [str(text)[:longest] for text in made]
        for number, text in enumerate(map(str, made), start=1):
            choices = [text[:longest], f"{number}{text}"[:longest], str(number), f"x{number}"]
            values[next(choice for choice in choices if choice not in values)] = None
        return list(values)

    def _value(self, table: Origin, name: str, data_type: DataType, number: int, unique: bool) -> object:
        kind, chance = data_type.kind, self._faker.random
        if kind in _TIME_FORMATS:
            return self._moment(table, name, kind, number if unique else None).strftime(_TIME_FORMATS[kind])
        if kind == "int64" and not unique and re.search("(timestamp|_at|_micros|_millis)$", name):
            seconds = int(self._moment(table, name, "timestamp", None).replace(tzinfo=UTC).timestamp())
            # Google Analytics, whose tables have a shard for each day, counts in microseconds.
            is_micros = "micros" in name or (table.shard and name.endswith("timestamp"))
            return seconds * (1_000_000 if is_micros else 1_000 if "millis" in name else 1)
        match kind:
            case "int64" | "numeric" | "bignumeric" | "float64":
                return number if unique else self._number(name, data_type)
            case "bool":
                return number == 1 or chance.random() < 0.7
            case "bytes":
                return base64.b64encode(number.to_bytes((number.bit_length() + 7) // 8)).decode()
            case "json":
                return f'{{"number": {number}}}'
            case "geography":
                return f"POINT({chance.uniform(139, 140):.4f} {chance.uniform(35, 36):.4f})"
            case "range":
                return f"[2024-03-{chance.randint(1, 28):02}, 2024-04-{chance.randint(1, 28):02})"
            case "interval":
                return f"0-0 {number} 0:0:0"
        return self._typed_text(table, name, data_type, number if unique else None) or self._text(table, name, number)

    def _moment(self, table: Origin, name: str, kind: str, unique_number: int | None) -> datetime:
        if is_about(name, _BIRTH):
            start, days = datetime(1960, 1, 1), 16_000
        elif table.shard:
            start, days = datetime.strptime(table.shard, "%Y%m%d"), 1
        else:
            first, days = next(period for words, period in _DAYS.items() if is_about(name, words))
            start = table.start + timedelta(first)
        if unique_number:
            return start + (unique_number - 1) * (timedelta(days=1) if kind == "date" else timedelta(seconds=1))
        return start + timedelta(minutes=self._faker.random.randrange(days * 24 * 60))

    def _typed_text(self, table: Origin, name: str, data_type: DataType, unique_number: int | None) -> str | None:
        """A value that a model can parse, for a STRING whose name says that it holds a time, a number or a flag."""
        own = name.rpartition(".")[2]
        kind = next((kind for ending, kind in _IN_TEXT.items() if re.search(f"({ending})$", own)), None)
        if kind == "flag":
            return str(self._faker.random.randint(0, 1))
        if kind:
            is_compact = kind == "date" and (table.shard or data_type.size == "8")
            return self._moment(table, name, kind, unique_number).strftime(
                "%Y%m%d" if is_compact else _TIME_FORMATS[kind]
            )
        if own.startswith(("is_", "has_")):
            return str(self._faker.random.choice(["true", "false"]))
        if any(re.search(rf"(?<![a-z])({words})$", own) for words in [_TAX_RATE, *_NUMBERS]):
            is_fraction = is_about(name, f"{_TAX_RATE}|rate|ratio|share|率")
            return str(unique_number or self._number(name, DataType("numeric" if is_fraction else "int64")))
        return None

    def _number(self, name: str, data_type: DataType) -> object:
        chance = self._faker.random
        if is_about(name, _TAX_RATE):
            percent = chance.choice([8, 10])
            return percent if data_type.kind == "int64" else percent / 100
        low, high = next((limits for words, limits in _NUMBERS.items() if is_about(name, words)), (1, 9999))
        if data_type.kind == "int64":
            return chance.randint(low, high)
        digits, decimals, *_ = [*map(int, re.findall(r"\d+", data_type.size)), 0] if data_type.size else [38, 2]
        places = min(decimals, 2)
        most = min(high * 10**places, 10 ** (digits - decimals + places) - 1)
        return chance.randint(min(low * 10**places, most), most) / 10**places

    def _text(self, table: Origin, name: str, number: int) -> str:
        method = next((method for words, method in _TEXTS.items() if _ends_with(name, words)), None)
        if is_about(name, "uuid"):
            return str(uuid.UUID(int=self._faker.random.getrandbits(128), version=4))
        if not method and (part := _part_of_person(table.label, name)):
            if (table.label, number) not in self._people:
                self._for_people.seed_instance(f"{table.label} {number}")
                self._people[table.label, number] = person(self._for_people, self._locale)
            return self._people[table.label, number][part]
        if not method and is_about(name, IDENTIFIER):
            return str(1000 + number)
        if not method and is_about(name, _STATES[0]):
            return str(self._faker.random.choice(_STATES[1]))
        if method == "url":
            return f"https://example.com/page/{number}"
        if method:
            return " ".join(str(getattr(self._faker, method)()).splitlines())
        # Faker's random words can be odd or rude. A few repeats give a `group by` something to do.
        return f"{name.rpartition('.')[2]} {self._faker.random.randint(1, number)}"


def _part_of_person(table: str, name: str) -> str | None:
    written, readings = re.subn(f"{_KANA}_?", "", name.rpartition(".")[2])
    part = next((part for words, part in _PERSONAL.items() if _ends_with(written, words)), None)
    is_of_people = re.search(PEOPLE, table.rpartition(".")[2].lower())
    if written in ("name", "名前", "") and (readings or is_of_people):
        part = "name"
    if readings:
        return f"{part}_kana" if part and part.endswith("name") else None
    return part
