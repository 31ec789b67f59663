#include "kernels/ops/protocol.h"

enum { CRC_BITS = 14, CRC_POLYNOMIAL = 0x2757, CRC_PADDING = 5, WSPR_BITS = 50 };

/* For each bit of the (174, 91) LDPC code, the checks that it is in. */
static const uint8_t checks_of_bit[MOST_CODE_BITS][BIT_CHECKS] = {
    {15, 44, 72}, {24, 50, 61}, {32, 57, 77}, {0, 43, 44},  {1, 6, 60},   {2, 5, 53},
    {3, 34, 47},  {4, 12, 20},  {7, 55, 78},  {8, 63, 68},  {9, 18, 65},  {10, 35, 59},
    {11, 36, 57}, {13, 31, 42}, {14, 62, 79}, {16, 27, 76}, {17, 73, 82}, {21, 52, 80},
    {22, 29, 33}, {23, 30, 39}, {25, 40, 75}, {26, 56, 69}, {28, 48, 64}, {2, 37, 77},
    {4, 38, 81},  {45, 49, 72}, {50, 51, 73}, {54, 70, 71}, {43, 66, 71}, {42, 67, 77},
    {0, 31, 58},  {1, 5, 70},   {3, 15, 53},  {6, 64, 66},  {7, 29, 41},  {8, 21, 30},
    {9, 17, 75},  {10, 22, 81}, {11, 27, 60}, {12, 51, 78}, {13, 49, 50}, {14, 80, 82},
    {16, 28, 59}, {18, 32, 63}, {19, 25, 72}, {20, 33, 39}, {23, 26, 76}, {24, 54, 57},
    {34, 52, 65}, {35, 47, 67}, {36, 45, 74}, {37, 44, 46}, {38, 56, 68}, {40, 55, 61},
    {19, 48, 52}, {45, 51, 62}, {44, 69, 74}, {26, 34, 79}, {0, 14, 29},  {1, 67, 79},
    {2, 35, 50},  {3, 27, 50},  {4, 30, 55},  {5, 19, 36},  {6, 39, 81},  {7, 59, 68},
    {8, 9, 48},   {10, 43, 56}, {11, 38, 58}, {12, 23, 54}, {13, 20, 64}, {15, 70, 77},
    {16, 29, 75}, {17, 24, 79}, {18, 60, 82}, {21, 37, 76}, {22, 40, 49}, {6, 25, 57},
    {28, 31, 80}, {32, 39, 72}, {17, 33, 47}, {12, 41, 63}, {4, 25, 42},  {46, 68, 71},
    {53, 54, 69}, {44, 61, 67}, {9, 62, 66},  {13, 65, 71}, {21, 59, 73}, {34, 38, 78},
    {0, 45, 63},  {0, 23, 65},  {1, 4, 69},   {2, 30, 64},  {3, 48, 57},  {0, 3, 4},
    {5, 59, 66},  {6, 31, 74},  {7, 47, 81},  {8, 34, 40},  {9, 38, 61},  {10, 13, 60},
    {11, 70, 73}, {12, 22, 77}, {10, 34, 54}, {14, 15, 78}, {6, 8, 15},   {16, 53, 62},
    {17, 49, 56}, {18, 29, 46}, {19, 63, 79}, {20, 27, 68}, {21, 24, 42}, {12, 21, 36},
    {1, 46, 50},  {22, 53, 73}, {25, 33, 71}, {26, 35, 36}, {20, 35, 62}, {28, 39, 43},
    {18, 25, 56}, {2, 45, 81},  {13, 14, 57}, {32, 51, 52}, {29, 42, 51}, {5, 8, 51},
    {26, 32, 64}, {24, 68, 72}, {37, 54, 82}, {19, 38, 76}, {17, 28, 55}, {31, 47, 70},
    {41, 50, 58}, {27, 43, 78}, {33, 59, 61}, {30, 44, 60}, {45, 67, 76}, {5, 23, 75},
    {7, 9, 77},   {39, 40, 69}, {16, 49, 52}, {41, 65, 67}, {3, 21, 71},  {35, 63, 80},
    {12, 28, 46}, {1, 7, 80},   {55, 66, 72}, {4, 37, 49},  {11, 37, 63}, {58, 71, 79},
    {2, 25, 78},  {44, 75, 80}, {0, 64, 73},  {6, 17, 76},  {10, 55, 58}, {13, 38, 53},
    {15, 36, 65}, {9, 27, 54},  {14, 59, 69}, {16, 24, 81}, {19, 29, 30}, {11, 66, 67},
    {22, 74, 79}, {26, 31, 61}, {23, 68, 74}, {18, 20, 70}, {33, 52, 60}, {34, 45, 46},
    {32, 58, 75}, {39, 42, 82}, {40, 41, 62}, {48, 74, 82}, {19, 43, 47}, {41, 48, 56}};

static const char ft4_scrambling[] =
    "01001010010111101000100110110100101100001000101001111001010101011011111000101";
static const char wspr_sync[] =
    "110000001000111000100101111000000010010100000010110011010001101000011010101010010"
    "010110001101010001000001001001110110011010001110000010100110000000110101100011000";

const mode_facts *facts_of_mode(iqf_mode mode)
{
    /* FT4's first symbol only ramps up, and is not counted. */
    static const mode_facts facts[] = {{"FT8", 15, 0.16, 0.5, 8, 79},
                                       {"FT4", 7.5, 0.048, 0.5, 4, 103},
                                       {"WSPR", 120, 8192 / 12000.0, 1, 4, 162, 1.5}};
    return &facts[mode];
}

/* A digit of the layout is a Costas tone, and a dot is data. */
static void lay_out(protocol *p, const char *layout, const char *gray_code)
{
    for (int s = 0; s < p->symbols; s++) {
        p->base[s] = (uint8_t)(layout[s] == '.' ? 0 : layout[s] - '0');
        p->data_number[s] = (int16_t)(layout[s] == '.' ? p->data_symbols++ : -1);
    }
    for (int v = 0; v < p->tones; v++)
        p->tone_of[v] = (uint8_t)(gray_code[field_at(&(bit_string){{v}}, 0, p->width)] - '0');
}

static void add_crc(bit_string *word)
{
    unsigned crc = 0;
    for (int i = 0; i < MOST_MESSAGE_BITS + CRC_PADDING; i++) {
        const unsigned bit = i < MOST_MESSAGE_BITS ? bit_at(word, i) : 0;
        crc = crc << 1 ^ ((crc >> (CRC_BITS - 1) ^ bit) & 1 ? CRC_POLYNOMIAL : 0);
    }
    set_field(word, MOST_MESSAGE_BITS, CRC_BITS, crc);
}

/* Adds checks to each other until check i holds parity bit i and no other. */
static void solve_for_parity(bit_string *checks)
{
    for (int i = 0, bit = MOST_CODE_BITS - LDPC_CHECKS; i < LDPC_CHECKS; i++, bit++) {
        for (int later = i + 1; !bit_at(&checks[i], bit); later++)
            checks[i] = bits_xor(checks[i], checks[later]);
        for (int other = 0; other < LDPC_CHECKS; other++)
            if (other != i && bit_at(&checks[other], bit))
                checks[other] = bits_xor(checks[other], checks[i]);
    }
}

static void make_ldpc_code(protocol *p)
{
    bit_string checks[LDPC_CHECKS] = {0};
    int places[LDPC_CHECKS] = {0};
    p->message_bits = MOST_MESSAGE_BITS;
    p->checks = LDPC_CHECKS;
    for (int bit = 0; bit < MOST_CODE_BITS; bit++) {
        for (int i = 0; i < BIT_CHECKS; i++) {
            const int check = checks_of_bit[bit][i];
            p->edges[bit][i] = (int16_t)(CHECK_BITS * check + places[check]++);
            flip_bit(&checks[check], bit);
        }
    }
    solve_for_parity(checks);
    for (int i = 0; i < p->message_bits; i++) {
        bit_string *row = &p->generator[i];
        flip_bit(&p->readers[i], i);
        flip_bit(row, i);
        add_crc(row);
        for (int c = 0; c < LDPC_CHECKS; c++)
            if (__builtin_parityll((row->words[0] & checks[c].words[0]) ^
                                   (row->words[1] & checks[c].words[1])))
                flip_bit(row, MOST_CODE_BITS - LDPC_CHECKS + c);
    }
}

/* A convolutional code of rate 1/2 and constraint length 32, interleaved by bit reversal. */
static void make_wspr_code(protocol *p)
{
    static const uint32_t polynomials[] = {0xF2D05351, 0xE4613C47};
    int places[MOST_SYMBOLS] = {0};
    for (int i = 0, count = 0; count < p->symbols; i++)
        if (field_at(&(bit_string){{i}}, 0, 8) < (uint64_t)p->symbols)
            places[count++] = (int)field_at(&(bit_string){{i}}, 0, 8);
    p->message_bits = WSPR_BITS;
    for (int i = 0; i < WSPR_BITS; i++) {
        for (int k = 0; k < 64; k++)
            if (polynomials[k % 2] >> k / 2 & 1)
                flip_bit(&p->generator[i], places[2 * i + k]);
        flip_bit(&p->readers[i], places[2 * (size_t)i]);
        for (int k = 1; k <= IQF_MIN(i, 31); k++)
            if (polynomials[0] >> k & 1)
                p->readers[i] = bits_xor(p->readers[i], p->readers[i - k]);
    }
    p->tone_of[1] = 2;
    for (int s = 0; s < p->symbols; s++) {
        p->base[s] = (uint8_t)(wspr_sync[s] - '0');
        p->data_number[s] = (int16_t)p->data_symbols++;
    }
}

#define DATA "............................."
/* sqrt(ln 2) / (2 pi), for a bandwidth-time product of 1. */
#define UNIT_SMOOTHING 0.13250518f

void protocol_of_mode(iqf_mode mode, protocol *p)
{
    *p = (protocol){mode, facts_of_mode(mode)->tones, facts_of_mode(mode)->symbols};
    p->width = mode == IQF_FT8 ? 3 : mode == IQF_FT4 ? 2 : 1;
    if (mode == IQF_WSPR)
        make_wspr_code(p);
    else
        make_ldpc_code(p);
    if (mode == IQF_FT8) {
        p->smoothing = UNIT_SMOOTHING / 2;
        lay_out(p, "3140652" DATA "3140652" DATA "3140652", "01325647");
    } else if (mode == IQF_FT4) {
        p->smoothing = UNIT_SMOOTHING;
        lay_out(p, "0132" DATA "1023" DATA "2310" DATA "3201", "0132");
        for (int i = 0; i < p->message_bits; i++)
            set_field(&p->scrambling, i, 1, ft4_scrambling[i] == '1');
    }
    p->code_bits = p->data_symbols * p->width;
    for (int i = 0; i < p->message_bits; i++)
        for (int bit = 0; bit < p->code_bits; bit++)
            p->columns[bit][i / 64] |= (uint64_t)bit_at(&p->generator[i], bit) << i % 64;
    for (int s = 0; s < p->symbols; s++)
        if (p->data_number[s] >= 0)
            p->data_symbol[p->data_number[s]] = (uint8_t)s;
}
