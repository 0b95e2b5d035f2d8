"""The built-in stop lists."""

import string
from collections.abc import Collection

from ppl_topics.data.tokens import comparable

# The Glasgow Information Retrieval Group's list as scikit-learn (BSD-3-Clause) has it, less the
# words that a topic can be about. It is a copy because importing it takes longer than most reading.
_ENGLISH = """
a about above across after afterwards again against all almost alone along already also although
always am among amongst amoungst an and another any anyhow anyone anything anyway anywhere are
around as at back be became because become becomes becoming been before beforehand behind being
below beside besides between beyond both but by call can cannot cant co con could couldnt de
describe do done down due during each eg eight either eleven else elsewhere empty enough etc even
ever every everyone everything everywhere except few fifteen fifty find first five for former
formerly forty found four from full further get give go had has hasnt have he hence her here
hereafter hereby herein hereupon hers herself him himself his how however hundred i ie if in inc
indeed into is it its itself keep last latter latterly least less ltd made many may me meanwhile
might mine more moreover most mostly move much must my myself name namely neither never
nevertheless next nine no nobody none noone nor not nothing now nowhere of off often on once one
only onto or other others otherwise our ours ourselves out over own part per perhaps please put
rather re same see seem seemed seeming seems serious several she should show side since sincere six
sixty so some somehow someone something sometime sometimes somewhere still such take ten than that
the their them themselves then thence there thereafter thereby therefore therein thereupon these
they third this those though three through throughout thru thus to together too top toward towards
twelve twenty two un under until up upon us very via was we well were what whatever when whence
whenever where whereafter whereas whereby wherein whereupon wherever whether which while whither
who whoever whole whom whose why will with within without would yet you your yours yourself
yourselves
"""

_ENGLISH_EXTRA = """
did does doing having just ought shall theirs unto
ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mightn't mustn't
needn't shan't shouldn't wasn't weren't won't wouldn't
"""

_CHINESE = """
的 地 得 之 了 着 过 吗 呢 吧 啊 呀 嘛 哦 么 所 等 等等 者
我 你 您 他 她 它 我们 你们 他们 她们 它们 咱们 自己 大家 其 其中 其他 其它 该 此 本 各 每 某
这 那 这个 那个 这些 那些 这样 那样 这种 那种 这里 那里 这么 那么 这一 各种 各个 有些 一些
谁 哪 哪里 哪些 什么 怎么 怎样 如何 为什么 多少 几 一 二 三 两 个 种 些 一个 一种 一定 一样
是 有 为 在 于 以 从 自 向 往 到 至 对 把 被 给 让 使 由 用 按 比 将 跟 同 就是 还是 不是 没有
对于 关于 由于 为了 通过 根据 按照 经过 随着 针对 基于 作为 除了 进行 具有 使得
和 与 及 或 而 且 并 但 则 即 若 如 因 故 以及 或者 而且 并且 但是 可是 然而 不过 因为 所以
因此 因而 从而 进而 如果 虽然 即使 只要 只有 无论 不仅 不但 于是 然后 此外 另外 同时 例如
不 没 未 无 也 都 就 才 又 再 还 已 已经 曾 曾经 正 正在 很 太 更 最 较 均 只 仅 却 非常 十分
能 会 要 可 应 能够 可以 可能 应该 应当 必须 来 去 说
上 下 中 内 外 里 前 后 时 间 之间 之前 之后 之中 之一 以上 以下 以来 当 当时
這 這個 這些 這樣 那個 們 我們 你們 他們 個 一個 與 為 於 從 對 將 來 說 時 後 會 還 沒有 因為
"""


def stop_list(choice: str | Collection[str] | None) -> frozenset[str]:
    """The words to drop, in the form that `comparable` gives."""
    if not isinstance(choice, str):
        return frozenset(comparable(word.strip()) for word in choice or ())
    if choice == "auto":
        return stop_list("english") | stop_list("chinese")
    if choice == "chinese":
        return frozenset(_CHINESE.split())
    return frozenset([*_ENGLISH.split(), *_ENGLISH_EXTRA.split(), *string.ascii_lowercase])
