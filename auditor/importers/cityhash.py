"""The hash under which CatBoost stores a label: the low 32 bits of CityHash64 1.0 (Pike and Alakuijala, 2011)."""

_K0, _K1, _K2, _K3 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F, 0xC949D7C7509E6557
_MASK = 2**64 - 1


def label_hash(label: str) -> int:
    data = label.encode()
    return (_short if len(data) <= 32 else _medium if len(data) <= 64 else _long)(data) % 2**32


def _word(data: bytes, start: int, size: int = 8) -> int:
    start %= len(data)
    return int.from_bytes(data[start : start + size], "little")


def _rotate(x: int, bits: int) -> int:
    return (x & _MASK) >> bits | (x << 64 - bits) & _MASK


def _mix(x: int) -> int:
    return x & _MASK ^ (x & _MASK) >> 47


def _pair(u: int, v: int) -> int:
    odd = 0x9DDFEA08EB382D69
    return _mix((v ^ _mix((u ^ v) * odd)) * odd) * odd & _MASK


def _short(s: bytes) -> int:
    n = len(s)
    if n > 16:
        a, b, c, d = _word(s, 0) * _K1, _word(s, 8), _word(s, -8) * _K2, _word(s, -16) * _K0
        return _pair(_rotate(a - b, 43) + _rotate(c, 30) + d, a + _rotate(b ^ _K3, 20) - c + n)
    if n > 8:
        return _pair(_word(s, 0), _rotate(_word(s, -8) + n, n)) ^ _word(s, -8)
    if n >= 4:
        return _pair(n + (_word(s, 0, 4) << 3), _word(s, -4, 4))
    return _mix((s[0] + (s[n >> 1] << 8)) * _K2 ^ (n + (s[-1] << 2)) * _K3) * _K2 if n else _K2


def _medium(s: bytes) -> int:
    def half(a: int, z: int, middle: int) -> tuple[int, int]:
        second = a + _word(s, middle)
        third = second + _word(s, middle + 8)
        return third + z, _rotate(a + z, 52) + _rotate(third, 31) + _rotate(a, 37) + _rotate(second, 7)

    v = half(_word(s, 0) + (len(s) + _word(s, -16)) * _K0, _word(s, 24), 8)
    w = half(_word(s, 16) + _word(s, -32), _word(s, -8), -24)
    return _mix(_mix((v[0] + w[1]) * _K2 + (w[0] + v[1]) * _K0) * _K0 + v[1]) * _K2


def _long(s: bytes) -> int:
    def block(start: int, a: int, b: int) -> tuple[int, int]:
        first, last = a + _word(s, start), _word(s, start + 24)
        total = first + _word(s, start + 8) + _word(s, start + 16)
        return total + last, _rotate(b + first + last, 21) + _rotate(total, 44) + first

    n = len(s)
    x, y, z = _word(s, 0), _word(s, -16) ^ _K1, _word(s, -56) ^ _K0
    v, w = block(n - 64, n, y), block(n - 32, n * _K1, _K0)
    z += _mix(v[1]) * _K1
    x, y = _rotate(z + x, 39) * _K1, _rotate(y, 33) * _K1
    for start in range(0, (n - 1) & ~63, 64):
        x = _rotate(x + y + v[0] + _word(s, start + 16), 37) * _K1 ^ w[1]
        y = _rotate(y + v[1] + _word(s, start + 48), 42) * _K1 ^ v[0]
        z = _rotate(z ^ w[0], 33)
        v, w = block(start, v[1] * _K1 & _MASK, x + w[0]), block(start + 32, z + w[1] & _MASK, y)
        x, z = z, x
    return _pair(_pair(v[0], w[0]) + _mix(y) * _K1 + z, _pair(v[1], w[1]) + x)
