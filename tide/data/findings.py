"""The words that classes are named with. A name made of them is a finding, and not a person."""

import re
import unicodedata

# Each can stand alone, also as a plural.
FINDING_WORDS = """
    normal abnormal healthy pathology pathologic pathological lesion finding benign malignant
    positive negative control other background
    ulcer ulceration ulcerative ulcerous erosion erosive erythema erythematous aphtha aphthae
    aphthoid aphthous inflammation inflammatory inflamed edema oedema stenosis stricture scar
    colitis ileitis enteritis gastritis duodenitis esophagitis oesophagitis proctitis crohns ibd
    celiac coeliac atrophy atrophic barretts varices varix hernia diverticulum diverticula
    diverticulosis hemorrhoid haemorrhoid
    vascular angiectasia angioectasia angiodysplasia telangiectasia phlebectasia lymphangiectasia
    bleeding blood hematin haematin hemorrhage haemorrhage clot xanthoma chylous cyst
    polyp polypoid adenoma adenomatous hyperplastic hyperplasia serrated neoplasia neoplastic
    nonneoplastic dysplasia dysplastic metaplasia carcinoma adenocarcinoma cancer tumor tumour
    lymphoma lipoma gist nodule nodular protrusion protruding parasite worm
    foreign bubble debris residue bile stool artifact artefact instrument tool blurry unclear
    mucosa mucosal submucosal villi stroma epithelium adipose lympho lymphocyte mucus muscle
    necrosis complex empty landmark tract lumen
    esophagus oesophagus stomach pylorus antrum duodenum jejunum ileum ileocecal ileocaecal cecum
    caecum colon rectum bowel intestine ampulla papilla zline resection bbps
"""
# These only qualify one: several are surnames too.
QUALIFIERS = """
    non not no of and or with without the type grade stage class low high mild moderate severe
    early advanced active fresh old small large upper lower short segment clean reduced view body
    bodies valve vater barrett crohn disease sessile pedunculated flat tubular villous
    tubulovillous squamous cell gastric colonic intestinal gi anatomical dyed lifted margins
    retroflex impacted tissue
"""
FINDINGS = {word + ending for word in FINDING_WORDS.split() for ending in ("", "s")}
KNOWN = FINDINGS | set(QUALIFIERS.split())
MOST_NUMBERS = 2  # with three, it could be a date


def words_of(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name)  # ForeignBody
    plain = re.sub(r"[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", spaced)).casefold()
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"\bz\W?line", "zline", plain))


def is_heading(name: str) -> bool:
    """`pathological-findings` gathers classes, and is not one."""
    return not {"findings", "landmarks", "tract"}.isdisjoint(words_of(name))


def is_finding(name: str) -> bool:
    """Known words, with at most a short number or two, and a letter for a grade."""
    words = words_of(name)
    numbers = [word for word in words if re.fullmatch(r"\d\d?", word)]
    others = [word for word in words if word not in KNOWN and word not in numbers]
    is_grade = len(others) <= 1 and all(re.fullmatch(r"[a-d]|i{1,3}|iv", word) for word in others)
    return is_grade and len(numbers) <= MOST_NUMBERS and not FINDINGS.isdisjoint(words)
