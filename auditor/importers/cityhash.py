"""The hash under which CatBoost stores a label: the low 32 bits of CityHash64 1.0 (Pike and Alakuijala, 2011).

It is computed here because the package cityhash has release 1.1, which gives other values. Its fork
clickhouse-cityhash does agree, but asks to be used for ClickHouse alone, and would be one more compiled dependency for
a function that can never change. A test compares ours with CatBoost on labels of every length up to 200.

The steps and the letters follow city.cc. Its arithmetic wraps around at 64 bits. Sums and products may grow beyond that
here, since their low bits stay right; whatever moves bits downwards cuts the number to 64 bits first.
"""

_K0 = 0xC3A5C85C97CB3127
_K1 = 0xB492B66FBE98F273
_K2 = 0x9AE16A3B2F90404F
_K3 = 0xC949D7C7509E6557
_PAIR_MULTIPLIER = 0x9DDFEA08EB382D69
_WORD_BITS = 64
_WORD_MASK = (1 << _WORD_BITS) - 1
_CHUNK_BYTES = 64


def label_hash(label: str) -> int:
    data = label.encode()
    if len(data) <= 16:
        full = _up_to_16_bytes(data)
    elif len(data) <= 32:
        full = _up_to_32_bytes(data)
    elif len(data) <= 64:
        full = _up_to_64_bytes(data)
    else:
        full = _over_64_bytes(data)
    return full % 2**32


def _word(data: bytes, start: int, size: int = 8) -> int:
    """The little-endian number at `start`, which counts from the end if it is negative."""
    start %= len(data)
    return int.from_bytes(data[start : start + size], "little")


def _rotate_right(x: int, bits: int) -> int:
    x &= _WORD_MASK
    return ((x >> bits) | (x << (_WORD_BITS - bits))) & _WORD_MASK


def _shift_mix(x: int) -> int:
    x &= _WORD_MASK
    return x ^ (x >> 47)


def _hash_pair(u: int, v: int) -> int:
    """One word from two: HashLen16."""
    a = _shift_mix((u ^ v) * _PAIR_MULTIPLIER)
    b = _shift_mix((v ^ a) * _PAIR_MULTIPLIER)
    return b * _PAIR_MULTIPLIER


def _up_to_16_bytes(data: bytes) -> int:
    length = len(data)
    if length > 8:
        last = _word(data, -8)
        return _hash_pair(_word(data, 0), _rotate_right(last + length, length)) ^ last
    if length >= 4:
        first = _word(data, 0, size=4)
        last = _word(data, -4, size=4)
        return _hash_pair(length + (first << 3), last)
    if length > 0:
        y = data[0] + (data[length // 2] << 8)
        z = length + (data[-1] << 2)
        return _shift_mix((y * _K2) ^ (z * _K3)) * _K2
    return _K2


def _up_to_32_bytes(data: bytes) -> int:
    a = _word(data, 0) * _K1
    b = _word(data, 8)
    c = _word(data, -8) * _K2
    d = _word(data, -16) * _K0
    u = _rotate_right(a - b, 43) + _rotate_right(c, 30) + d
    v = a + _rotate_right(b ^ _K3, 20) - c + len(data)
    return _hash_pair(u, v)


def _up_to_64_bytes(data: bytes) -> int:
    front_seed = _word(data, 0) + (len(data) + _word(data, -16)) * _K0
    v_first, v_second = _hash_half(data, 8, front_seed, _word(data, 24))
    back_seed = _word(data, 16) + _word(data, -32)
    w_first, w_second = _hash_half(data, -24, back_seed, _word(data, -8))
    r = _shift_mix((v_first + w_second) * _K2 + (w_first + v_second) * _K0)
    return _shift_mix(r * _K0 + v_second) * _K2


def _hash_half(data: bytes, start: int, a: int, z: int) -> tuple[int, int]:
    """Two words from the 16 bytes at `start` and two seeds."""
    with_one_word = a + _word(data, start)
    with_two_words = with_one_word + _word(data, start + 8)
    b = _rotate_right(a + z, 52)
    c = _rotate_right(a, 37) + _rotate_right(with_one_word, 7)
    return with_two_words + z, b + _rotate_right(with_two_words, 31) + c


def _over_64_bytes(data: bytes) -> int:
    """The state x, y, z, v and w starts from the last 64 bytes, and then takes in each chunk from the first."""
    length = len(data)
    x = _word(data, 0)
    y = _word(data, -16) ^ _K1
    z = _word(data, -56) ^ _K0
    v = _hash_block(data, length - 64, length, y)
    w = _hash_block(data, length - 32, length * _K1, _K0)
    z += _shift_mix(v[1]) * _K1
    x = _rotate_right(z + x, 39) * _K1
    y = _rotate_right(y, 33) * _K1
    for start in range(0, length - _CHUNK_BYTES, _CHUNK_BYTES):
        x = (_rotate_right(x + y + v[0] + _word(data, start + 16), 37) * _K1) ^ w[1]
        y = (_rotate_right(y + v[1] + _word(data, start + 48), 42) * _K1) ^ v[0]
        z = _rotate_right(z ^ w[0], 33)
        v = _hash_block(data, start, v[1] * _K1, x + w[0])
        w = _hash_block(data, start + 32, z + w[1], y)
        x, z = z, x
    return _hash_pair(_hash_pair(v[0], w[0]) + _shift_mix(y) * _K1 + z, _hash_pair(v[1], w[1]) + x)


def _hash_block(data: bytes, start: int, a: int, b: int) -> tuple[int, int]:
    """Two words from the 32 bytes at `start` and two seeds: WeakHashLen32WithSeeds."""
    first = (a + _word(data, start)) & _WORD_MASK  # or else the state would grow with every chunk
    last = _word(data, start + 24)
    total = first + _word(data, start + 8) + _word(data, start + 16)
    return total + last, _rotate_right(b + first + last, 21) + _rotate_right(total, 44) + first
