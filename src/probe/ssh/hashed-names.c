/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The salts rule out an index, so each node is tried against every line. GHmac takes a microsecond
 * for that, which is most of a large sweep's CPU time. Here the two blocks that depend on the salt
 * alone are hashed once, and the other two for several lines at a time (FIPS 180-4, RFC 2104).
 */
#include "probe/ssh/hashed-names.h"

#include <string.h>

enum {
    LANES = 4, /* what SSE2 and NEON hold */
    STATE_WORDS = 5,
    BLOCK_WORDS = 16,
    BLOCK_BYTES = 64,
};

/* One word of each lane. malloc need not align it to its size. */
typedef guint32 Words __attribute__((vector_size(LANES * 4), aligned(4)));

typedef struct {
    Words word[STATE_WORDS];
} State;

typedef struct {
    State inner; /* after the salt's block */
    State outer;
    State hash;
} Batch;

struct HashedNames {
    GArray *batches;
    GPtrArray *values;
};

static Words spread(guint32 word)
{
    return (Words){ 0 } + word;
}

static guint32 word_at(const guchar *bytes, gsize place)
{
    guint32 word = 0;

    memcpy(&word, bytes + place * sizeof word, sizeof word);
    return GUINT32_FROM_BE(word);
}

#define ROTATE(words, bits) ((words) << (bits) | (words) >> (32 - (bits)))

/* Uses up the block. */
static void compress(State *state, Words w[BLOCK_WORDS])
{
    Words a = state->word[0];
    Words b = state->word[1];
    Words c = state->word[2];
    Words d = state->word[3];
    Words e = state->word[4];

#pragma GCC unroll 80
    for (int t = 0; t < 80; t++) {
        Words next = ROTATE(a, 5) + e;

        if (t >= BLOCK_WORDS) {
            w[t % 16] ^= w[(t - 3) % 16] ^ w[(t - 8) % 16] ^ w[(t - 14) % 16];
            w[t % 16] = ROTATE(w[t % 16], 1);
        }
        if (t < 20)
            next += (d ^ (b & (c ^ d))) + 0x5a827999U;
        else if (t < 40)
            next += (b ^ c ^ d) + 0x6ed9eba1U;
        else if (t < 60)
            next += ((b & c) | (d & (b | c))) + 0x8f1bbcdcU;
        else
            next += (b ^ c ^ d) + 0xca62c1d6U;
        e = d;
        d = c;
        c = ROTATE(b, 30);
        b = a;
        a = next + w[t % 16];
    }
    state->word[0] += a;
    state->word[1] += b;
    state->word[2] += c;
    state->word[3] += d;
    state->word[4] += e;
}

static void start_lane(State *lanes, guint lane, const guchar salt[SHA1_BYTES], guint32 pad)
{
    State state = { { spread(0x67452301), spread(0xefcdab89), spread(0x98badcfe),
                      spread(0x10325476), spread(0xc3d2e1f0) } };
    Words block[BLOCK_WORDS];

    for (gsize i = 0; i < BLOCK_WORDS; i++)
        block[i] = spread(i < STATE_WORDS ? word_at(salt, i) ^ pad : pad);
    compress(&state, block);
    for (gsize i = 0; i < STATE_WORDS; i++)
        lanes->word[i][lane] = state.word[i][0];
}

HashedNames *hashed_names_new(void)
{
    HashedNames *names = g_new(HashedNames, 1);

    names->batches = g_array_new(FALSE, TRUE, sizeof(Batch));
    names->values = g_ptr_array_new();
    return names;
}

void hashed_names_free(HashedNames *names)
{
    g_array_unref(names->batches);
    g_ptr_array_unref(names->values);
    g_free(names);
}

void hashed_names_add(HashedNames *names, const guchar salt[SHA1_BYTES],
                      const guchar hash[SHA1_BYTES], gpointer value)
{
    guint lane = names->values->len % LANES;
    Batch *batch = NULL;

    g_array_set_size(names->batches, names->values->len / LANES + 1);
    batch = &g_array_index(names->batches, Batch, names->batches->len - 1);
    start_lane(&batch->inner, lane, salt, 0x36363636);
    start_lane(&batch->outer, lane, salt, 0x5c5c5c5c);
    for (gsize i = 0; i < STATE_WORDS; i++)
        batch->hash.word[i][lane] = word_at(hash, i);
    g_ptr_array_add(names->values, value);
}

/* The blocks that follow the salt's: the name and its padding, alike in all lanes. */
static Words *pad_name(const char *name, gsize *blocks)
{
    gsize length = strlen(name);
    guint64 bits = GUINT64_TO_BE((guint64)(BLOCK_BYTES + length) * 8);
    gsize count = (length + sizeof bits) / BLOCK_BYTES + 1;
    g_autofree guchar *bytes = g_malloc0(count * BLOCK_BYTES);
    Words *words = g_new(Words, count * BLOCK_WORDS);

    memcpy(bytes, name, length + 1);
    bytes[length] = 0x80;
    memcpy(bytes + count * BLOCK_BYTES - sizeof bits, &bits, sizeof bits);
    for (gsize i = 0; i < count * BLOCK_WORDS; i++)
        words[i] = spread(word_at(bytes, i));
    *blocks = count;
    return words;
}

/* Zero in each lane whose hash is that of the name. */
static Words compare(const Batch *batch, const Words *padded, gsize blocks)
{
    State inner = batch->inner;
    State outer = batch->outer;
    Words block[BLOCK_WORDS];
    Words difference = { 0 };

    for (gsize i = 0; i < blocks; i++) {
        memcpy(block, padded + i * BLOCK_WORDS, sizeof block);
        compress(&inner, block);
    }
    memset(block, 0, sizeof block);
    memcpy(block, inner.word, sizeof inner.word);
    block[STATE_WORDS] = spread(0x80000000);
    block[BLOCK_WORDS - 1] = spread((BLOCK_BYTES + SHA1_BYTES) * 8);
    compress(&outer, block);
    for (gsize i = 0; i < STATE_WORDS; i++)
        difference |= outer.word[i] ^ batch->hash.word[i];
    return difference;
}

void hashed_names_find(const HashedNames *names, const char *name, GPtrArray *values)
{
    gsize blocks = 0;
    g_autofree Words *padded = pad_name(name, &blocks);

    for (guint first = 0; first < names->values->len; first += LANES) {
        Words difference =
            compare(&g_array_index(names->batches, Batch, first / LANES), padded, blocks);

        for (guint lane = 0; lane < LANES && first + lane < names->values->len; lane++) {
            if (difference[lane] == 0)
                g_ptr_array_add(values, names->values->pdata[first + lane]);
        }
    }
}
