"""The almanac's articles: ten animals in four seasons, in eight languages and seven encodings."""

from dataclasses import dataclass
from itertools import product


@dataclass(frozen=True)
class Language:
    code: str
    name: str
    encoding: str
    declared_in: str  # "header" or "meta"
    title: str
    text: str
    animals: str
    seasons: str


LANGUAGES = (
    Language(
        "en", "English", "UTF-8", "header",
        "The {animal} in {season}",
        "We sat by the river from dawn — and were rewarded with {count} sightings.",
        "heron,otter,fox,owl,beaver,frog,swan,deer,hedgehog,kingfisher",
        "spring,summer,autumn,winter",
    ),
    Language(
        "zh-Hans", "简体中文", "GBK", "header",
        "{season}的{animal}观察记",
        "我们从黎明起就坐在河边，一共看到了{count}次。",
        "苍鹭,水獭,狐狸,猫头鹰,河狸,青蛙,天鹅,鹿,刺猬,翠鸟",
        "春天,夏天,秋天,冬天",
    ),
    Language(
        "fr", "Français", "ISO-8859-15", "meta",
        "Coup d'œil sur {animal} {season}",
        "Assis dès l'aube au bord de la rivière, nous avons noté {count} observations.",
        "le héron,la loutre,le renard,la chouette,le castor,la grenouille,le cygne,le cerf,"
        "le hérisson,le martin-pêcheur",
        "au printemps,en été,en automne,en hiver",
    ),
    Language(
        "ja", "日本語", "Shift_JIS", "header",
        "{season}の{animal}を見る",
        "夜明けから川辺に座って、{count}回その姿を見かけました。",
        "アオサギ,カワウソ,キツネ,フクロウ,ビーバー,カエル,ハクチョウ,シカ,ハリネズミ,カワセミ",
        "春,夏,秋,冬",
    ),
    Language(
        "ru", "Русский", "KOI8-R", "meta",
        "{animal} {season}",
        "Мы сидели у реки с рассвета. Число встреч за день: {count}.",
        "Цапля,Выдра,Лиса,Сова,Бобр,Лягушка,Лебедь,Олень,Ёж,Зимородок",
        "весной,летом,осенью,зимой",
    ),
    Language(
        "zh-Hant", "繁體中文", "Big5", "meta",
        "{season}的{animal}觀察記",
        "我們從黎明起就坐在河邊，一共看到了{count}次。",
        "蒼鷺,水獺,狐狸,貓頭鷹,河狸,青蛙,天鵝,鹿,刺蝟,翠鳥",
        "春天,夏天,秋天,冬天",
    ),
    Language(
        "de", "Deutsch", "UTF-8", "meta",
        "{animal} im {season}",
        "Wir saßen seit der Dämmerung am Fluss und zählten {count} Sichtungen.",
        "Der Reiher,Der Otter,Der Fuchs,Die Eule,Der Biber,Der Frosch,Der Schwan,Der Hirsch,"
        "Der Igel,Der Eisvogel",
        "Frühling,Sommer,Herbst,Winter",
    ),
    Language(
        "el", "Ελληνικά", "ISO-8859-7", "header",
        "{animal} {season}",
        "Καθίσαμε στο ποτάμι από την αυγή και σημειώσαμε {count} παρατηρήσεις.",
        "Ο ερωδιός,Η βίδρα,Η αλεπού,Η κουκουβάγια,Ο κάστορας,Ο βάτραχος,Ο κύκνος,Το ελάφι,"
        "Ο σκαντζόχοιρος,Η αλκυόνη",
        "την άνοιξη,το καλοκαίρι,το φθινόπωρο,τον χειμώνα",
    ),
)  # fmt: skip

FIRST_NUMBER = 73000


@dataclass(frozen=True)
class Article:
    number: int
    language: Language
    topic: int  # an article and its translations have the same topic
    title: str
    text: str

    @property
    def path(self) -> str:
        return f"/article/{self.number}.htm"

    def translations(self) -> list["Article"]:
        return [other for other in ARTICLES if other.topic == self.topic and other is not self]

    def read_next(self) -> list["Article"]:
        """The next three articles in the same language."""
        start, step = self.number - FIRST_NUMBER, len(LANGUAGES)
        return [ARTICLES[(start + ahead * step) % len(ARTICLES)] for ahead in (1, 2, 3)]


def _write_articles() -> list[Article]:
    """Number the articles so that languages take turns, and any range meets every encoding."""
    articles = []
    for turn, language in enumerate(LANGUAGES):
        topics = product(language.animals.split(","), language.seasons.split(","))
        for topic, (animal, season) in enumerate(topics):
            number = FIRST_NUMBER + topic * len(LANGUAGES) + turn
            title = language.title.format(animal=animal, season=season)
            text = language.text.format(count=2 + topic * 7 % 11)
            articles.append(Article(number, language, topic, title, text))
    return sorted(articles, key=lambda article: article.number)


ARTICLES = _write_articles()
NUMBERS = range(FIRST_NUMBER, FIRST_NUMBER + len(ARTICLES))
