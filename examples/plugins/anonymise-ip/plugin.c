// Replaces each IP address with its network.

#include <arpa/inet.h>
#include <millrace.h>
#include <string.h>

static const mr_input *address;
static mr_output *network;
static int ipv4_bits, ipv6_bits;
static bool strict;

// Copies the address out of what logs and PostgreSQL put around one: spaces, brackets, a port, a zone or a mask.
static bool unwrap(mr_text text, char bare[static INET6_ADDRSTRLEN]) {
    text = mr_trim(text);
    size_t start = text.length && text.data[0] == '[', end = start, colons = 0;
    for (; end < text.length && !strchr("]%/", text.data[end]); end++) {
        colons += text.data[end] == ':';
    }
    if (end - start >= INET6_ADDRSTRLEN) {
        return false;
    }
    memcpy(bare, text.data + start, end - start);
    bare[end - start] = '\0';
    if (colons == 1) {
        bare[strcspn(bare, ":")] = '\0';
    }
    return true;
}

static void set_network(int family, uint8_t *bytes, int kept_bits) {
    for (int bit = 0; bit < (family == AF_INET ? 32 : 128); bit += 8) {
        if (kept_bits < bit + 8) {
            bytes[bit / 8] &= kept_bits > bit ? 0xff00 >> (kept_bits - bit) : 0;
        }
    }
    char text[INET6_ADDRSTRLEN];
    mr_set_string(network, inet_ntop(family, bytes, text, sizeof text));
}

// Some IPv6 addresses hold an IPv4 address, of which no more may stay than of one that stands alone.
static int kept_bits(const uint8_t bytes[static 16]) {
    int most = 128;
    if (memcmp(bytes, "\x20\x02", 2) == 0) { // 6to4
        most = 16 + ipv4_bits;
    } else if (memcmp(bytes, "\x20\x01\0\0", 4) == 0 || memcmp(bytes, "\0\x64\xff\x9b", 4) == 0) { // Teredo, NAT64
        most = 96 + ipv4_bits;
    }
    return most < ipv6_bits ? most : ipv6_bits;
}

static void anonymise(mr_row row) {
    char bare[INET6_ADDRSTRLEN];
    uint8_t bytes[16];
    bool fits = unwrap(mr_get_text(address, row), bare);
    if (fits && inet_pton(AF_INET, bare, bytes)) {
        set_network(AF_INET, bytes, ipv4_bits);
    } else if (fits && inet_pton(AF_INET6, bare, bytes)) {
        bool is_ipv4 = memcmp(bytes, "\0\0\0\0\0\0\0\0\0\0\xff\xff", 12) == 0;
        set_network(is_ipv4 ? AF_INET : AF_INET6, is_ipv4 ? bytes + 12 : bytes, is_ipv4 ? ipv4_bits : kept_bits(bytes));
    } else if (strict && !mr_is_null(address, row)) {
        mr_fail("the value is not an IP address"); // The value itself must stay out of the log.
    }
}

static int bits_setting(const char *name, int fallback, int most) {
    int64_t bits = mr_as_int(mr_setting(name), fallback);
    if (bits < 0 || bits > most) {
        mr_fail("setting `%s` must be from 0 to %d", name, most);
    }
    return (int)bits;
}

void mr_open(void) {
    const char *column = mr_as_string(mr_setting("column"), "ip");
    ipv4_bits = bits_setting("ipv4_bits", 24, 32);
    ipv6_bits = bits_setting("ipv6_bits", 48, 128);
    strict = mr_as_bool(mr_setting("strict"), false);
    address = mr_read(column, MR_TEXT);
    network = mr_write(column, MR_TEXT);
    mr_behaviour("1");
    mr_map(anonymise);
}
