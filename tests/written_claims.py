"""Invented pages, and claims about them. A model wrote and labelled them all."""

TRIAL = """Results of the Velmora trial
The trial enrolled 1,240 adults at nine hospitals between March 2019 and June 2021.
Velmora is not safe for children under twelve.
The drug lowered blood pressure by 14% compared with a placebo.
Nobody in the treatment group died during the study.
The most common side effect was a mild headache.
Regulators in Canada approved the drug on 4 May 2022, but those in Japan rejected it."""

MERGER = """Harlow Freight buys Denby Rail
Harlow Freight acquired Denby Rail for $310 million in October 2017.
Ines Okafor, who founded Denby Rail, replaced Tomas Lind as chief executive of the combined firm.
Revenue rose from $82 million to $97 million in the following year.
The company has never paid a dividend.
A supplier, Corvin Steel, sued Harlow Freight in 2019 over unpaid bills."""

BRIDGE = """Aldermoor Bridge
The Aldermoor Bridge is a stone arch bridge that carries the coast road over the River Tell.
It was designed by Edith Marsh and opened in 1894, after six years of work.
The bridge is 212 metres long, which makes it longer than the nearby Kessock Viaduct.
Lorries are banned from crossing it.
A flood destroyed two of its arches in 1953, and the county rebuilt them in concrete."""

TRUE = [
    (TRIAL, "Velmora is unsafe for children under twelve."),
    (TRIAL, "More than a thousand adults took part in the trial."),
    (TRIAL, "Velmora reduced blood pressure by 14% relative to a placebo."),
    (TRIAL, "There were no deaths in the treatment group."),
    (TRIAL, "Mild headache was the side effect seen most often."),
    (TRIAL, "Canada approved Velmora in May 2022."),
    (TRIAL, "Japanese regulators did not approve the drug."),
    (MERGER, "Denby Rail was bought by Harlow Freight in 2017."),
    (MERGER, "Harlow Freight paid $310 million for Denby Rail."),
    (MERGER, "Tomas Lind was succeeded as chief executive by Ines Okafor."),
    (MERGER, "Revenue grew to $97 million."),
    (MERGER, "Harlow Freight was sued by one of its suppliers."),
    (BRIDGE, "The Aldermoor Bridge opened in 1894."),
    (BRIDGE, "Edith Marsh was the designer of the Aldermoor Bridge."),
    (BRIDGE, "Lorries may not use the bridge."),
    (BRIDGE, "The bridge was damaged by a flood in the 1950s."),
    (
        BRIDGE,
        "The Aldermoor Bridge, a 212-metre stone arch bridge designed by Edith Marsh, opened in "
        "1894 and lost two of its arches to a flood in 1953.",
    ),
]

NEGATED = [
    (TRIAL, "Velmora is safe for children under twelve."),
    (TRIAL, "The drug did not lower blood pressure compared with a placebo."),
    (TRIAL, "The drug raised blood pressure by 14% compared with a placebo."),
    (MERGER, "The company has paid a dividend."),
    (MERGER, "Harlow Freight never acquired Denby Rail."),
    (BRIDGE, "Lorries are allowed to cross the bridge."),
    (BRIDGE, "The Aldermoor Bridge was not designed by Edith Marsh."),
    (
        BRIDGE,
        "The Aldermoor Bridge is a stone arch bridge that carries the coast road over the River "
        "Tell, and lorries are not banned from crossing it.",
    ),
]

CHANGED_FIGURES = [
    (TRIAL, "The trial enrolled 2,140 adults."),
    (TRIAL, "The drug lowered blood pressure by 41% compared with a placebo."),
    (TRIAL, "Regulators in Canada approved the drug on 4 May 2023."),
    (MERGER, "Harlow Freight acquired Denby Rail for $310 billion."),
    (MERGER, "Harlow Freight acquired Denby Rail in March 2017."),
    (BRIDGE, "The Aldermoor Bridge opened in 1953."),
    (BRIDGE, "The bridge is 221 metres long."),
    (
        BRIDGE,
        "The Aldermoor Bridge, a 212-metre stone arch bridge designed by Edith Marsh, opened in "
        "1894 and lost two of its arches to a flood in 1963.",
    ),
]

SWAPPED_ROLES = [
    (TRIAL, "Regulators in Japan approved the drug, but those in Canada rejected it."),
    (MERGER, "Denby Rail acquired Harlow Freight for $310 million in October 2017."),
    (MERGER, "Tomas Lind replaced Ines Okafor as chief executive of the combined firm."),
    (MERGER, "Harlow Freight sued Corvin Steel in 2019 over unpaid bills."),
    (MERGER, "Revenue fell from $97 million to $82 million in the following year."),
    (BRIDGE, "The Kessock Viaduct is longer than the Aldermoor Bridge."),
]

NOT_STATED = [
    (TRIAL, "The trial was paid for by the drug's maker."),
    (TRIAL, "Velmora is taken twice a day."),
    (MERGER, "Ines Okafor studied engineering in Lagos."),
    (MERGER, "Corvin Steel won its case against Harlow Freight."),
    (BRIDGE, "The bridge appears on a postage stamp."),
    (BRIDGE, "Honey bees visit about fifty flowers on each trip."),
    (
        BRIDGE,
        "The Aldermoor Bridge is a stone arch bridge that carries the coast road over the River "
        "Tell, and it is haunted.",
    ),
    (
        MERGER,
        "Harlow Freight acquired Denby Rail for $310 million in October 2017 after bribing a "
        "minister.",
    ),
]
