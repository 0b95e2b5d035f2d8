"""The column names that need no option, spelled as `name_key` gives them."""

import re

from ppl_topics.corpus.text.spelling import comparable

# pandas, R and readr give these names to a first column that had none.
INDEX = re.compile(r"|Unnamed: 0|\.\.\.1")

TEXT = ("text", "body", "content", "abstract", "message", "review", "文本", "正文", "内容", "摘要")
# A table may have several of these, so they show a header but do not choose the text.
PROSE = (
    *TEXT,
    *("comment", "comments", "answer", "answers", "response", "responses", "feedback", "tweet"),
)
ID = ("id", "docid", "documentid", "编号")
LABEL = ("label", "category", "class", "标签", "类别")
WORD = ("word", "words", "term", "terms", "token", "词", "单词", "词语")
DOCUMENT = (*ID, "doc", "docs", "document", "documents", "file", "filename", "文档")
TOTAL = ("total", "totals", "grandtotal", "sum", "all", "合计", "总计")
COUNT = ("count", "counts", "n", "freq", "frequency", "value", "weight", "词频", "次数")
REMARK = ("remark", "remarks", "note", "notes", "memo", "备注")
# One of these words in a name says that the column holds dates, unless it is as in created_by.
_DATE_WORD = re.compile(
    r"(?!.*\b(?:by|id)\b).*(?:datum\b|日期|日付|날짜|\b(?:dates?|pubdate|datetime|yyyymmdd|fecha"
    r"|дата|timestamp|created|updated|published|posted)\b)"
)
# These say so only as the whole name, since response_time and month_income hold amounts.
PERIOD = (
    *("month", "yearmonth", "yyyymm", "ym", "monat", "mois", "mes", "月份", "年月"),
    *("time", "day", "period", "时间"),
)


def has_date_word(name: str) -> bool:
    return bool(_DATE_WORD.match(re.sub(r"(?<=[a-z])(?=[A-Z])|[\d_]", " ", name).lower()))


def name_key(name: object) -> str:
    """A column's name without the case, spaces, dashes and invisible marks that vary."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", comparable(str(name)))
