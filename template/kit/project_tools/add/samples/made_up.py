"""Makes up a believable value for a column, from its type and its name."""

import base64
import re
import uuid
from datetime import datetime, timedelta

from faker import Faker

from project_tools.add.choices import PEOPLE
from project_tools.data_types import DataType

_LOCALES = {"ja": "ja_JP"}
# Words in a column's name, and Faker's method for them. The first match wins.
_TEXTS = {
    "e?_?mail|メール": "safe_email",
    "(first|given)_?name": "first_name",
    "(last|family)_?name|surname": "last_name",
    "user_?name|login": "user_name",
    "phone|tel|mobile|電話": "phone_number",
    "zip|postal|post_?code|郵便": "postcode",
    "country_code": "country_code",
    "country|国名": "country",
    "prefecture|province|都道府県": "administrative_unit",
    "city|市区町村": "city",
    "ip": "ipv4_private",
    "address|street|住所": "address",
    "company|会社": "company",
    "currency|通貨": "currency_code",
    "colou?r": "color_name",
    "url|uri|website": "url",
    f"(full|{PEOPLE})_?(name|名)|氏名": "name",
}
_NUMBERS = {
    "age|年齢": (18, 80),
    "year": (2020, 2024),
    "month|count|quantity|qty|数量": (1, 12),
    "rate|ratio|share": (0, 1),
    "lat|latitude|lon|lng|longitude": (30, 45),
}
_STATES = ("status|state|type|category|kind|状態|区分|種別", ["active", "pending", "closed"])
# The first day, and the number of days. Fixed days keep the files the same, and these keep a row's times in order.
_PERIODS = {
    "birth|birthday|birthdate|born|dob|生年月日": (datetime(1960, 1, 1), 16_000),
    "created|start|started|from|作成|登録|開始": (datetime(2024, 1, 1), 60),
    "synced|extracted|loaded": (datetime(2024, 7, 1), 1),
    "updated|modified|更新": (datetime(2024, 6, 1), 30),
    "end|ended|to|until|closed|deleted|終了|削除": (datetime(2024, 5, 1), 30),
    "": (datetime(2024, 3, 1), 60),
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


class MadeUp:
    def __init__(self, language: str) -> None:
        self._faker = Faker(_LOCALES.get(language, "en_US"))

    def values(self, table: str, name: str, data_type: DataType, count: int, *, unique: bool) -> list[object]:
        """The same column always gets the same values, and more rows only add to them."""
        self._faker.seed_instance(f"{table}.{name}")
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

    def _value(self, table: str, name: str, data_type: DataType, number: int, unique: bool) -> object:
        kind, chance = data_type.kind, self._faker.random
        if kind in _TIME_FORMATS:
            start, days = next(period for words, period in _PERIODS.items() if is_about(name, words))
            step = timedelta(days=1) if kind == "date" else timedelta(seconds=1)
            moment = start - number * step if unique else start + timedelta(minutes=chance.randrange(days * 24 * 60))
            return moment.strftime(_TIME_FORMATS[kind])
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
        return self._text(table, name, number)

    def _number(self, name: str, data_type: DataType) -> object:
        chance = self._faker.random
        low, high = next((limits for words, limits in _NUMBERS.items() if is_about(name, words)), (1, 9999))
        if data_type.kind == "int64":
            return chance.randint(low, high)
        digits, decimals, *_ = [*map(int, re.findall(r"\d+", data_type.size)), 0] if data_type.size else [38, 2]
        places = min(decimals, 2)
        most = min(high * 10**places, 10 ** (digits - decimals + places) - 1)
        return chance.randint(min(low * 10**places, most), most) / 10**places

    def _text(self, table: str, name: str, number: int) -> str:
        method = next((method for words, method in _TEXTS.items() if is_about(name, words)), None)
        if is_about(name, "uuid"):
            return str(uuid.UUID(int=self._faker.random.getrandbits(128), version=4))
        if is_about(name, "id") or (not method and is_about(name, IDENTIFIER)):
            return str(1000 + number)
        if not method and is_about(name, _STATES[0]):
            return str(self._faker.random.choice(_STATES[1]))
        if not method and is_about(name, "name|名前") and re.search(PEOPLE, table.rpartition(".")[2].lower()):
            method = "name"
        if method == "url":
            return f"https://example.com/page/{number}"
        if method:
            return " ".join(str(getattr(self._faker, method)()).splitlines())
        # Faker's random words can be odd or rude. A few repeats give a `group by` something to do.
        return f"{name.rpartition('.')[2]} {self._faker.random.randint(1, number)}"
