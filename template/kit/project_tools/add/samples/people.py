"""The name and the address of one made-up person. A row takes all its parts from the same one."""

from faker import Faker

# Real districts, so that a postcode, a prefecture, a city and a street agree.
_PLACES = {
    "ja_JP": [
        ("100-0005", "東京都", "千代田区", "丸の内"),
        ("530-0001", "大阪府", "大阪市北区", "梅田"),
        ("460-0008", "愛知県", "名古屋市中区", "栄"),
        ("810-0001", "福岡県", "福岡市中央区", "天神"),
        ("220-0012", "神奈川県", "横浜市西区", "みなとみらい"),
        ("980-0021", "宮城県", "仙台市青葉区", "中央"),
    ],
    "en_US": [
        ("10004", "New York", "New York", "Broad Street"),
        ("60602", "Illinois", "Chicago", "State Street"),
        ("94105", "California", "San Francisco", "Mission Street"),
        ("98101", "Washington", "Seattle", "Pike Street"),
        ("78701", "Texas", "Austin", "Congress Avenue"),
        ("02110", "Massachusetts", "Boston", "Federal Street"),
    ],
}


def person(faker: Faker, locale: str) -> dict[str, str]:
    postcode, region, city, street = faker.random.choice(_PLACES[locale])
    if locale == "ja_JP":
        (first, first_kana, _), (last, last_kana, _) = faker.first_name_pair(), faker.last_name_pair()
        name, kana = f"{last} {first}", f"{last_kana} {first_kana}"
        street += "-".join(str(faker.random.randint(1, most)) for most in (3, 9, 20))
        address, country, country_code = region + city + street, "日本", "JP"
    else:
        first, last = first_kana, last_kana = faker.first_name(), faker.last_name()
        name = kana = f"{first} {last}"
        street = f"{faker.random.randint(1, 99)} {street}"
        address, country, country_code = f"{street}, {city}, {region} {postcode}", "United States", "US"
    return {
        **{"name": name, "first_name": first, "last_name": last},
        **{"name_kana": kana, "first_name_kana": first_kana, "last_name_kana": last_kana},
        **{"postcode": postcode, "region": region, "city": city, "street": street, "address": address},
        **{"country": country, "country_code": country_code},
    }
