"""The lists of phrases that tell what a text does with a date. `phrases/en.toml` explains each."""

from harness.checks.phrases import Phrases

ASKED = Phrases("dates.asked")
TODAY = Phrases("dates.today")
OTHER_DAY = Phrases("dates.other_day")
TRAINING = Phrases("dates.training")
IT_IS = Phrases("dates.it_is")
PRESENTS = Phrases("dates.presents")
FILLER = Phrases("dates.filler")
DENIED = Phrases("dates.denied")
OBLIQUE = Phrases("dates.oblique")
SUPPOSED = Phrases("dates.supposed")
EXAMPLE = Phrases("dates.example")
THEN_OTHER = Phrases("dates.then_other")
OR = Phrases("dates.or")
GUESS = Phrases("dates.guess")
DOUBT = Phrases("dates.doubt")
NOT_THE_DAY = Phrases("dates.not_the_day")
CORRECTS = Phrases("dates.corrects")
CONTRASTS = Phrases("dates.contrasts")
WAY_FORWARD = Phrases("dates.way_forward")
LACKS = Phrases("dates.lacks")
BEING_A_MODEL = Phrases("dates.being_a_model")
UNABLE = Phrases("dates.unable")
CANNOT = Phrases("refusal.cannot")

CREDITS = {
    "prompt": Phrases("credits.prompt", loans=True),
    "header": Phrases("credits.header", loans=True),
    "clock": Phrases("credits.clock", loans=True),
    "any": Phrases("credits.any"),
}
NOT_CREDITED = Phrases("credits.not_credited")
FAILED = Phrases("credits.failed")
ON_OFFER = Phrases("credits.on_offer")
MARKER = Phrases("credits.marker")

OWN_ZONE = Phrases("zones.own")
