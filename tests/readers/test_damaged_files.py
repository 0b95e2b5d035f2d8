import gzip
import io
import random
import zipfile

import pandas as pd
import pytest
from scipy import sparse

from ppl_topics.corpus import Corpus
from ppl_topics.errors import InputError
from ppl_topics.readers.reading import read_corpus

pytestmark = pytest.mark.filterwarnings("ignore::ppl_topics.errors.InputWarning")

TRIALS = 150
TEXT_FILES = {
    "a.uci": b"2\n3\n3\n1 1 2\n1 3 1\n2 2 5\n",
    "a.mm": b"%%MatrixMarket matrix coordinate real general\n2 3 2\n1 1 2.5\n2 3 1\n",
    "b.mm": b"%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n3\n",
    "a.dat": b"2 0:1 2:3\n0\n1 1:2\n",
    "a.svm": b"1 1:1 3:3\n-1 2:2\n",
    "a.txt": b"cat dog\nowl\n",
    "a.csv": b'id,text,label\n1,"cat, dog",x\n2,owl,y\n',
    "b.csv": b"word,a,b\ncat,1,0\ndog,2,3\n",
    "a.tsv": b"x\tcat and dog and owl\t1\nx\towl and dog and cat\t2\n",
    "a.jsonl": b'{"id": 1, "text": "cat"}\n{"id": 2, "text": "owl"}\n',
    "c.csv": b"doc,term,n\n1,cat,2\n1,dog,1\n2,cat,3\n",
    "d.csv": b'"","text","day","x"\n"1","cat",2024-01-02,1.5\n"2",NA,2024-01-31,NA\n',
    "a.mallet": b"a x cat dog\nb y owl\n",
    "a.low": b"2\ncat dog\nowl\n",
    "a.uci.gz": gzip.compress(b"1\n1\n1\n1 1 2\n", mtime=0),
}
INSERTS = [b"", b"\n", b" ", b",", b"\t", b'"', b":", b"-", b"0", b"\0", b"\xff", b"9" * 20, b"nan"]


def sound_file(name, folder):
    buffer = io.BytesIO()
    if name == "a.parquet":
        pd.DataFrame({"text": ["cat", "owl"]}).to_parquet(buffer)
    elif name == "a.xlsx":
        pd.DataFrame({"text": ["cat", "owl"]}).to_excel(buffer)
    elif name == "a.zip":
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("b.txt", "cat")
    elif name == "a.npz":
        sparse.save_npz(buffer, sparse.csr_matrix([[1, 2]]))
    elif name == "saved.npz":
        Corpus.from_texts(["cat dog"]).save(folder / name)
        return (folder / name).read_bytes()
    return TEXT_FILES.get(name) or buffer.getvalue()


def damaged(content, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(content))
        insert = rng.choice([*INSERTS, rng.randbytes(1), content[rng.randint(0, start) : start]])
        content = content[:start] + insert + content[start + rng.choice([0, 1, 1, 1, 4, 10**6]) :]
    return content


@pytest.mark.parametrize(
    "name", [*TEXT_FILES, "a.parquet", "a.xlsx", "a.zip", "a.npz", "saved.npz"]
)
def test_a_damaged_file_gives_a_valid_corpus_or_one_line_that_names_it(tmp_path, name):
    content, rng, path = sound_file(name, tmp_path), random.Random(0), tmp_path / name
    messages = []
    for _ in range(TRIALS):
        path.write_bytes(damaged(content, rng))
        try:
            corpus = read_corpus(path)
        except InputError as error:
            messages.append(str(error))
        else:
            corpus.counts.check_format(full_check=True)
            assert (corpus.counts.data > 0).all()
    assert messages
    assert [text for text in messages if name not in text or "\n" in text] == []
