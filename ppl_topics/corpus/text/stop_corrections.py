"""Where the libraries' stop lists do not suit a topic model."""

# Some lists were made from the commonest words of a corpus, and a topic can be about these.
TOPICAL = {
    "english": "amount bill bottom cry detail fill fire front interest mill system thick thin",
    "arabic": "زيارة قوة لقاء عين",
    "bulgarian": "глас екип живот новина смях юмрук",
    "czech": "design email strana zpravy zprávy",
    "french": """dos droite essai force mine mot naturel naturelle naturelles parole pièce stop
        valeur voie état""",
    "german": """dasein gott mann mensch menschen mittel ordnung recht rechte rechten suche uhr
        wissen zeit""",
    "italian": """cima citta città comprare consiglio forza futuro gruppo mondo paese peccato piedi
        registrazione stati stato titolo uomo vita""",
    "persian": "جناح خدمات مردم",
    "portuguese": """apoio caminho conselho corrente direita estado grupo maioria obra poder povo
        sistema trabalhar trabalho valor verdade viagem área""",
    "romanian": "acord noroc vreme",
    "russian": """белый вода война глаз голова голос город дверь деньги дом дорога друг душа жена
        женщина жизнь земля книга комната лицо любить люди мать машина мир мира мор москва народ
        нога ночь окно отец плечо пол правда работа работать ребенок россия рука русский свет сила
        слово советский стол страна товарищ улица человек""",
    "spanish": """acuerdo empleo estado estados pais poder sal tiempo trabaja trabajan trabajar
        trabajo usa valor verdad""",
    "swedish": "beslut höger vänster",
    "turkish": "kaynak",
}

# The lists lack these function words.
LACKING = {
    "english": """did does doing having just ought shall theirs unto
        ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mightn't
        mustn't needn't shan't shouldn't wasn't weren't won't wouldn't""",
    "greek": "είναι ήταν ότι όπως όταν αυτό αυτή αυτά αυτός έχει έχουν ένα μια",
    "italian": "altra",
    "japanese": "ました ません でした しょう でしょう ください られた なかった しました けれど",
    "ukrainian": "а б в же з за зі і із й на не ні о по при також у вже ще є був була було були",
}
