#include "compat/slurm/token/jwks.h"

#include <errno.h>
#include <json.h>
#include <openssl/core_names.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <string.h>
#include <sys/stat.h>

#include "compat/slurm/token/token.h"
#include "util/input.h"

#define MAX_SET_BYTES (1u << 20)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY_CTX, EVP_PKEY_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OSSL_PARAM, OSSL_PARAM_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OSSL_PARAM_BLD, OSSL_PARAM_BLD_free)

static const char *text_of(json_object *key, const char *name)
{
    const char *text = json_object_get_string(json_object_object_get(key, name));
    return text ? text : "";
}

/* From Base64 for URLs, which has other signs and no padding. */
static BIGNUM *read_number(const char *text)
{
    g_autofree char *padded = g_strconcat(text, &"==="[(strlen(text) + 3) % 4], NULL);
    gsize length;
    g_autofree guchar *bytes =
        g_base64_decode(g_strdelimit(g_strdelimit(padded, "-", '+'), "_", '/'), &length);
    return length ? BN_bin2bn(bytes, (int)length, NULL) : NULL;
}

static EVP_PKEY *read_public_key(json_object *entry)
{
    g_autoptr(BIGNUM) modulus = read_number(text_of(entry, "n"));
    g_autoptr(BIGNUM) exponent = read_number(text_of(entry, "e"));
    g_autoptr(OSSL_PARAM_BLD) builder = OSSL_PARAM_BLD_new();
    if (!modulus || !exponent || !builder ||
        !OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus) ||
        !OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent))
        return NULL;
    g_autoptr(OSSL_PARAM) parts = OSSL_PARAM_BLD_to_param(builder);
    g_autoptr(EVP_PKEY_CTX) context = EVP_PKEY_CTX_new_from_name(NULL, "RSA", NULL);
    EVP_PKEY *key = NULL;
    if (parts && context && EVP_PKEY_fromdata_init(context) > 0)
        EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parts);
    return key;
}

static GString *convert(json_object *entry)
{
    g_autoptr(EVP_PKEY) key = read_public_key(entry);
    g_autoptr(BIO) memory = BIO_new(BIO_s_mem());
    if (!key || !memory || !PEM_write_bio_PUBKEY(memory, key))
        return NULL;
    char *text;
    long length = BIO_get_mem_data(memory, &text);
    return g_string_new_len(text, length);
}

static GString *find_in(json_object *keys, const char *path, const char *id, GError **error)
{
    if (!json_object_is_type(keys, json_type_array)) {
        g_set_error(error, STATUS_ERROR, STATUS__BAD_CONFIGURATION,
                    "%s is not JSON with a list of \"keys\"", path);
        return NULL;
    }
    for (size_t i = 0; i < json_object_array_length(keys); i++) {
        json_object *entry = json_object_array_get_idx(keys, i);
        bool suits = !strcmp(text_of(entry, "kid"), id) && !strcmp(text_of(entry, "kty"), "RSA") &&
                     strcmp(text_of(entry, "use"), "enc") != 0;
        GString *key = suits ? convert(entry) : NULL;
        if (key)
            return key;
    }
    g_set_error(error, STATUS_ERROR, STATUS__NOT_AUTHENTIC, "the token's key is not known here");
    return NULL;
}

/* Its keys are public, but whoever could add one could be any user. */
static GString *read_set(const char *path, GError **error)
{
    struct stat status;
    bool is_open =
        stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_mode & S_IWOTH);
    GString *text = is_open ? NULL : input_read_path(path, MAX_SET_BYTES);
    if (!text)
        g_set_error(error, STATUS_ERROR, STATUS__BAD_CONFIGURATION,
                    "the keys for tokens, %s, cannot be used: %s", path,
                    is_open ? "it is not a plain file, or others can write it" : g_strerror(errno));
    return text;
}

GString *jwks_find_key(const char *path, const char *id, GError **error)
{
    g_autoptr(GString) text = read_set(path, error);
    if (!text)
        return NULL;
    size_t start = g_str_has_prefix(text->str, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    json_object *set = json_tokener_parse(text->str + start);
    GString *key = find_in(json_object_object_get(set, "keys"), path, id, error);
    json_object_put(set);
    return key;
}
