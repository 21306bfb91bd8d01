"""Makes up the text of conversations: English and code from Python's own library, and Chinese by Zipf's law."""

import re
import sysconfig
from functools import cache
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.client import Json

_SENTENCE = re.compile(r"[A-Z][a-z]+(?:,?\s+[\w()']+){5,30}\.")
_FREQUENT_CHINESE = (
    "了 的 我 不 请 把 没有 应该 已经 代码 运行 报错 方法 参数 模块 测试 服务 提交 分支 编译 变量 类型 进程 端口 "
    "目录 脚本 环境 安装 升级 删除 合并 重试 超时 缓存 异常 网络 证书 容器 镜像 数据库 服务器 配置文件 内存泄漏"
)


class Library(NamedTuple):
    files: list[tuple[str, list[str]]]
    sentences: list[str]
    chinese: list[str]
    chinese_weights: list[float]


@cache
def _library() -> Library:
    home = Path(sysconfig.get_path("stdlib"))
    paths = sorted(path for path in home.rglob("*.py") if "site-packages" not in path.relative_to(home).parts)
    texts = {path: path.read_text("utf-8", "replace") for path in paths if path.stat().st_size > 2000}
    files = [(f"src/{path.relative_to(home).as_posix()}", text.splitlines()) for path, text in texts.items()]
    sentences = sorted({" ".join(found.split()) for text in texts.values() for found in _SENTENCE.findall(text)})
    random = Random(0)
    characters, weights = [chr(code) for code in random.sample(range(0x4E00, 0x9FA6), 3500)], _zipf(3500, 20)
    made_up = ["".join(random.choices(characters, cum_weights=weights, k=2)) for _ in range(20_000)]
    chinese = _FREQUENT_CHINESE.split() + made_up
    return Library(files, sentences, chinese, _zipf(len(chinese), 3))


def _zipf(count: int, offset: int) -> list[float]:
    return list(accumulate(1 / rank for rank in range(offset, offset + count)))


class Writer:
    """The author of one session. The same seed and Python version give the same text."""

    def __init__(self, seed: str) -> None:
        self.random, self._library = Random(seed), _library()
        self._speaks_chinese = self.random.random() < 0.4

    def amount(self, median: float, most: int) -> int:
        """Most things are short and a few are very long."""
        return max(1, min(most, round(self.random.lognormvariate(0, 1) * median)))

    def english(self, sentences: float) -> str:
        return " ".join(self.random.choices(self._library.sentences, k=self.amount(sentences, 80)))

    def speech(self, sentences: float) -> str:
        if self._speaks_chinese:
            return "".join(self._chinese() for _ in range(self.amount(sentences, 80)))
        return self.english(sentences)

    def tool_use(self) -> tuple[str, Json, str]:
        """Make up a tool, what it was given and what it printed."""
        random = self.random
        path, lines = random.choice(self._library.files)
        first = random.randrange(len(lines))
        match random.choice(("read", "read", "bash", "bash", "edit")):
            case "read":
                numbered = enumerate(lines[first : first + self.amount(60, 1200)], first + 1)
                return "read", {"file_path": path}, "\n".join(f"{number}\t{line}" for number, line in numbered)
            case "edit":
                code = "\n".join(lines[first : first + self.amount(10, 300)])
                return "edit", {"file_path": path, "new_string": code}, f"Saved {path}"
        numbers = random.choices(range(len(lines)), k=self.amount(8, 400))
        blame = (f"{random.randbytes(4).hex()} {path}:{number} {lines[number].strip()}" for number in numbers)
        return "bash", {"command": f"git log -p {path} | head && python -m pytest"}, "\n".join(blame)

    def _chinese(self) -> str:
        random, library = self.random, self._library
        words = random.choices(library.chinese, cum_weights=library.chinese_weights, k=random.randrange(6, 19))
        if random.random() < 0.3:
            words[len(words) // 2] += random.choice(random.choice(library.sentences).split())
        return "".join(words) + random.choice("，。。！")
