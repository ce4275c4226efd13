"""Made-up secrets. They are built at run time, so that none is in the repository."""

import random
import string

_random = random.Random(7)


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(_random.choices(alphabet, k=length))


def github_token():
    return "gh" + "p_" + noise(36)
