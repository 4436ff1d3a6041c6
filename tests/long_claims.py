"""Long sentences of invented pages, copied with one change. A model wrote and labelled them all."""

from typing import NamedTuple

KINDS = ("copied", "reworded", "swapped", "changed", "invented", "misplaced")
TRUE_KINDS = KINDS[:2]


class Copies(NamedTuple):
    title: str
    sentence: str
    reworded: tuple[str, str]
    """Some of the sentence's words, and others that mean the same."""
    swapped: tuple[str, str]
    """Two parts of it that change places."""
    changed: tuple[str, str]
    """One of its words, and one that the page does not bear out."""
    invented: str
    """A clause for its end."""

    def page(self, kind):
        """For a `misplaced` clause, the page has its very words, about something else."""
        other = f"A different case ended{self.invented}. " if kind == "misplaced" else ""
        return (
            f"{self.title}\nThis page was last revised in the spring. {self.sentence}. {other}"
            "Further details are kept in the archive, which is open to visitors on weekdays."
        )

    def claim(self, kind):
        one, other = self.swapped
        swapped = self.sentence.replace(one, "\0").replace(other, one).replace("\0", other)
        claims = {
            "copied": self.sentence,
            "reworded": self.sentence.replace(*self.reworded),
            "swapped": swapped,
            "changed": self.sentence.replace(*self.changed),
            "invented": f"{self.sentence}{self.invented}",
            "misplaced": f"{self.sentence}{self.invented}",
        }
        return f"{claims[kind]}."


COPIES = [
    Copies(
        "Harlow Freight",
        "After eighteen months of talks with regulators in Brussels and London, Harlow Freight "
        "acquired Denby Rail for $310 million in cash and moved the combined headquarters to a "
        "converted warehouse in Leeds",
        ("acquired", "bought"),
        ("Harlow Freight", "Denby Rail"),
        ("warehouse", "brewery"),
        ", despite protests from the unions",
    ),
    Copies(
        "The Velmora trial",
        "In a randomised trial of 1,240 adults at nine teaching hospitals, patients who took "
        "Velmora reported fewer migraines and shorter hospital stays than patients who took "
        "Tensirol over the same twelve months",
        ("fewer migraines", "a lower number of migraines"),
        ("Velmora", "Tensirol"),
        ("migraines", "seizures"),
        ", and they also slept better",
    ),
    Copies(
        "Aldermoor Bridge",
        "The Aldermoor Bridge, a stone arch bridge that carries the coast road over the River "
        "Tell, was designed by Edith Marsh and built by Thomas Crane with granite from the "
        "quarries at Penhallow",
        ("built", "constructed"),
        ("Edith Marsh", "Thomas Crane"),
        ("designed", "financed"),
        " using convict labour",
    ),
    Copies(
        "Leave policy",
        "Employees who have completed their probation may carry over up to five days of unused "
        "annual leave into the next calendar year, provided that their line manager notifies the "
        "payroll office in writing before December",
        ("provided that", "as long as"),
        ("their line manager", "the payroll office"),
        ("annual", "sick"),
        " and the director agrees",
    ),
    Copies(
        "The Skarn ferry",
        "During the summer season the ferry leaves Skarn early in the morning, calls at the "
        "lighthouse and the bird reserve on the outer islands, and reaches Holmvik in time for "
        "the afternoon train to the capital",
        ("reaches", "arrives at"),
        ("Skarn", "Holmvik"),
        ("bird", "seal"),
        ", with free meals for children",
    ),
    Copies(
        "Corvin Steel",
        "Corvin Steel sued Maddox Shipyards in the commercial court in 2019, alleging that "
        "repeated delays to a contract for four patrol vessels had forced it to close a rolling "
        "mill and dismiss three hundred workers",
        ("dismiss", "lay off"),
        ("Corvin Steel", "Maddox Shipyards"),
        ("patrol", "fishing"),
        ", and won substantial damages",
    ),
    Copies(
        "Tern 4.2 release notes",
        "From version 4.2, the scheduler sends a signed heartbeat to the worker every thirty "
        "seconds and writes a warning to the audit log whenever two consecutive replies are "
        "missing or arrive out of order",
        ("whenever", "each time"),
        ("the scheduler", "the worker"),
        ("signed", "compressed"),
        ", before restarting the node",
    ),
    Copies(
        "Ines Okafor",
        "Ines Okafor, who studied chemistry in Lagos and later taught at a secondary school in "
        "Porto, succeeded Tomas Lind as director of the national museum after a long dispute "
        "about the return of looted bronzes",
        ("succeeded", "took over from"),
        ("Lagos", "Porto"),
        ("taught", "cooked"),
        " and a public petition",
    ),
    Copies(
        "Marsh warblers",
        "A ten-year survey of reed beds along the eastern estuary found that marsh warblers "
        "return from Africa earlier than sedge warblers and raise more chicks in years when the "
        "spring is warm and dry",
        ("found", "showed"),
        ("marsh warblers", "sedge warblers"),
        ("survey", "experiment"),
        ", mainly because insects are plentiful",
    ),
    Copies(
        "The siege of Karsk",
        "In the winter of 1642 the army of Duke Albrecht surrounded the forces of Count Orlo in "
        "the walled town of Karsk, cut the aqueduct that supplied its wells, and accepted a "
        "surrender after eleven weeks",
        ("surrounded", "encircled"),
        ("Duke Albrecht", "Count Orlo"),
        ("cut", "poisoned"),
        " of plague and famine",
    ),
    Copies(
        "Quarterly results",
        "The company said that strong demand for industrial sensors in Asia offset weak sales of "
        "household appliances in Europe, lifting quarterly revenue to $97 million and allowing "
        "it to repay a bank loan ahead of schedule",
        ("ahead of schedule", "early"),
        ("Asia", "Europe"),
        ("revenue", "profit"),
        " and raise its dividend",
    ),
    Copies(
        "Tenancy guide",
        "Under the new housing act, the landlord must give the tenant at least two months of "
        "written notice before any inspection of the property and must keep a dated copy of that "
        "notice for six years",
        ("keep", "retain"),
        ("the landlord", "the tenant"),
        ("inspection", "sale"),
        " or face a heavy fine",
    ),
    Copies(
        "The Glass Orchard",
        "The Glass Orchard, a drama about two sisters who inherit a failing vineyard in northern "
        "Spain, was written by Mara Quill and directed by Anton Reyes, and had its premiere at a "
        "small festival in Ghent",
        ("had its premiere", "was first shown"),
        ("Mara Quill", "Anton Reyes"),
        ("inherit", "buy"),
        ", where it won the audience prize",
    ),
    Copies(
        "Battery research",
        "Researchers at the Nordvik Institute showed that coating the anode with a thin layer of "
        "graphene slows the growth of dendrites towards the cathode and doubles the number of "
        "charging cycles that a lithium cell survives",
        ("showed", "demonstrated"),
        ("the anode", "the cathode"),
        ("slows", "stops"),
        " at no extra cost",
    ),
    Copies(
        "Cup final",
        "Playing in heavy rain before a crowd of forty thousand, Eastport United beat Millbrook "
        "Town in the cup final with a late header from their captain, who had missed most of the "
        "season with a knee injury",
        ("beat", "defeated"),
        ("Eastport United", "Millbrook Town"),
        ("header", "penalty"),
        " and retired the next day",
    ),
    Copies(
        "Council budget",
        "The city council voted on Tuesday to move two million pounds from road maintenance to "
        "public libraries, after an independent review concluded that the existing budget "
        "favoured wealthy districts near the river",
        ("move", "transfer"),
        ("road maintenance", "public libraries"),
        ("voted", "threatened"),
        " and broke equality law",
    ),
    Copies(
        "Soil and crops",
        "Farmers in the upper valley who planted clover before wheat needed less nitrogen "
        "fertiliser and lost less topsoil to autumn storms, according to a study that followed "
        "sixty farms for eight growing seasons",
        ("followed", "tracked"),
        ("clover", "wheat"),
        ("storms", "ploughing"),
        " with government funding",
    ),
    Copies(
        "Trade agreement",
        "Under the agreement signed in Geneva last autumn, Norland will export natural gas to "
        "Estavia through a new undersea pipeline and will receive grain, timber and medical "
        "equipment at fixed prices for fifteen years",
        ("export", "supply"),
        ("Norland", "Estavia"),
        ("medical", "military"),
        ", subject to a referendum",
    ),
    Copies(
        "Account security",
        "When a customer signs in from an unfamiliar device, the mobile app asks the server for a "
        "single-use code, stores it in encrypted memory for five minutes, and locks the account "
        "after three failed attempts",
        ("unfamiliar", "unknown"),
        ("the mobile app", "the server"),
        ("locks", "deletes"),
        " and alerts the police",
    ),
    Copies(
        "The Halden expedition",
        "On the second expedition to the northern glacier, the geologist Petra Voss rescued the "
        "photographer Liam Arden from a deep crevasse and then guided the remaining party back "
        "to the coast through a week of fog",
        ("guided", "led"),
        ("Petra Voss", "Liam Arden"),
        ("fog", "snow"),
        " without a compass",
    ),
]
