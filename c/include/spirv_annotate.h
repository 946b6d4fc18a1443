// Reads and edits the Intel FPGA memory attributes and UserSemantic annotations of SPIR-V.
//
// Each job returns a status and has these arguments:
//
//   name     A C string that stands for the file in listings and messages.
//   file     The bytes of a module, fat object, archive, program or shared library.
//   output   Receives the result. It is empty unless the status is OK or FOUND.
//   message  Receives the cause of a failure, or an edit's warnings, one a line. It is empty if
//            there is nothing to say. Only this pointer may be null.
//
// Inputs need no alignment and no final zero, and are neither changed nor kept. `output` and
// `message` are two distinct buffers that are overwritten without being read or released.
// Any number of threads may call at once.

#ifndef SPIRV_ANNOTATE_H
#define SPIRV_ANNOTATE_H

// Generated from src/capi.rs by `BLESS=1 scripts/embed.sh`. Do not edit.

#include <stddef.h>
#include <stdint.h>

// Status: done, and `check` found no error.
#define SPIRV_ANNOTATE_OK 0

// Status: `check` found an error. The output holds the findings.
#define SPIRV_ANNOTATE_FOUND 1

// Status: an input cannot be read, or the edit is refused.
#define SPIRV_ANNOTATE_FAILED 2

// Status: a pointer is null, or a size or a choice is out of range.
#define SPIRV_ANNOTATE_BAD_ARGUMENT 3

// Status: a bug in the library stopped the call.
#define SPIRV_ANNOTATE_INTERNAL_ERROR 4

// Format: plain text.
#define SPIRV_ANNOTATE_FORMAT_TEXT 0

// Format: one JSON document.
#define SPIRV_ANNOTATE_FORMAT_JSON 1

// Format: SARIF 2.1.0, for `check` only.
#define SPIRV_ANNOTATE_FORMAT_SARIF 2

// Form: the listing's, or else native. Not for `convert`.
#define SPIRV_ANNOTATE_FORM_AUTO 0

// Form: decorations, like the compiler's hardware output.
#define SPIRV_ANNOTATE_FORM_NATIVE 1

// Form: whole strings, like the compiler's emulator output.
#define SPIRV_ANNOTATE_FORM_STRINGS 2

// Dialect: the compiler's own strings.
#define SPIRV_ANNOTATE_DIALECT_FRONT_END 0

// Dialect: what `llvm-spirv -r` prints, plus what it loses.
#define SPIRV_ANNOTATE_DIALECT_TRANSLATOR 1

// Sizeinfo: the stored one, or else derived for a native memory attribute.
#define SPIRV_ANNOTATE_SIZEINFO_AUTO 0

// Sizeinfo: only what the module holds.
#define SPIRV_ANNOTATE_SIZEINFO_STORED 1

// Sizeinfo: computed from the type.
#define SPIRV_ANNOTATE_SIZEINFO_DERIVE 2

// Bytes that the library allocated. Release them with `spirv_annotate_free`.
typedef struct SpirvAnnotateBuffer {
  // `size` bytes and then a zero, so text is a C string. Null if the call made nothing.
  uint8_t *data;
  // The number of bytes, without the zero.
  size_t size;
} SpirvAnnotateBuffer;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Lists the annotations of every module in `file`, as text or JSON.
int32_t spirv_annotate_lower(const char *name,
                             const uint8_t *file,
                             size_t file_size,
                             uint32_t format,
                             uint32_t dialect,
                             uint32_t sizeinfo,
                             struct SpirvAnnotateBuffer *output,
                             struct SpirvAnnotateBuffer *message);

// Makes a copy of `file` that has exactly the annotations of a text or JSON listing.
// `form` is for modules that hold no attribute.
int32_t spirv_annotate_apply(const char *name,
                             const uint8_t *file,
                             size_t file_size,
                             const uint8_t *listing,
                             size_t listing_size,
                             uint32_t form,
                             struct SpirvAnnotateBuffer *output,
                             struct SpirvAnnotateBuffer *message);

// The same, where the edit may break the rules whose codes the C string `allow` lists, with commas.
int32_t spirv_annotate_apply_allowing(const char *name,
                                      const uint8_t *file,
                                      size_t file_size,
                                      const uint8_t *listing,
                                      size_t listing_size,
                                      uint32_t form,
                                      const char *allow,
                                      struct SpirvAnnotateBuffer *output,
                                      struct SpirvAnnotateBuffer *message);

// Makes a copy of `file` that is edited by the text of a TOML rule file.
// `form` is for modules that hold no attribute.
int32_t spirv_annotate_set(const char *name,
                           const uint8_t *file,
                           size_t file_size,
                           const uint8_t *rules,
                           size_t rules_size,
                           uint32_t form,
                           struct SpirvAnnotateBuffer *output,
                           struct SpirvAnnotateBuffer *message);

// The same, where the edit may break the rules whose codes the C string `allow` lists, with commas.
int32_t spirv_annotate_set_allowing(const char *name,
                                    const uint8_t *file,
                                    size_t file_size,
                                    const uint8_t *rules,
                                    size_t rules_size,
                                    uint32_t form,
                                    const char *allow,
                                    struct SpirvAnnotateBuffer *output,
                                    struct SpirvAnnotateBuffer *message);

// Makes a copy of `file` that stores every attribute in the native or the strings form.
int32_t spirv_annotate_convert(const char *name,
                               const uint8_t *file,
                               size_t file_size,
                               uint32_t form,
                               struct SpirvAnnotateBuffer *output,
                               struct SpirvAnnotateBuffer *message);

// Writes the findings of every module in `file`. Returns `SPIRV_ANNOTATE_FOUND` if one is an error.
int32_t spirv_annotate_check(const char *name,
                             const uint8_t *file,
                             size_t file_size,
                             uint32_t format,
                             struct SpirvAnnotateBuffer *output,
                             struct SpirvAnnotateBuffer *message);

// Writes the snapshot of `file`: its annotations and controls as text, which ids, source lines and
// unrelated code do not change.
int32_t spirv_annotate_snapshot(const char *name,
                                const uint8_t *file,
                                size_t file_size,
                                struct SpirvAnnotateBuffer *output,
                                struct SpirvAnnotateBuffer *message);

// Releases a buffer, which must be as the library filled it, and empties it.
// A null pointer or an empty buffer is left alone.
void spirv_annotate_free(struct SpirvAnnotateBuffer *buffer);

#ifdef __cplusplus
} // extern "C"
#endif // __cplusplus

#endif /* SPIRV_ANNOTATE_H */
