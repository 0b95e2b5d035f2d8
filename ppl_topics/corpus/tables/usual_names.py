"""The column names that need no option, spelled as `name_key` gives them."""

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
