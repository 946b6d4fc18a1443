// Uses the whole C API, so a change that breaks a caller fails here.
// Run it in fixtures/.

#include <spirv_annotate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A program that was compiled long ago holds these numbers and this layout.
_Static_assert(SPIRV_ANNOTATE_OK == 0 && SPIRV_ANNOTATE_FOUND == 1 && SPIRV_ANNOTATE_FAILED == 2 &&
               SPIRV_ANNOTATE_BAD_ARGUMENT == 3 && SPIRV_ANNOTATE_INTERNAL_ERROR == 4, "statuses");
_Static_assert(SPIRV_ANNOTATE_FORMAT_TEXT == 0 && SPIRV_ANNOTATE_FORMAT_JSON == 1 &&
               SPIRV_ANNOTATE_FORMAT_SARIF == 2, "formats");
_Static_assert(SPIRV_ANNOTATE_FORM_AUTO == 0 && SPIRV_ANNOTATE_FORM_NATIVE == 1 &&
               SPIRV_ANNOTATE_FORM_STRINGS == 2, "forms");
_Static_assert(SPIRV_ANNOTATE_DIALECT_FRONT_END == 0 && SPIRV_ANNOTATE_DIALECT_TRANSLATOR == 1, "dialects");
_Static_assert(SPIRV_ANNOTATE_SIZEINFO_AUTO == 0 && SPIRV_ANNOTATE_SIZEINFO_STORED == 1 &&
               SPIRV_ANNOTATE_SIZEINFO_DERIVE == 2, "sizeinfo");
_Static_assert(offsetof(SpirvAnnotateBuffer, size) == sizeof(void *) &&
               sizeof(SpirvAnnotateBuffer) == sizeof(void *) + sizeof(size_t), "buffer");

typedef SpirvAnnotateBuffer Buffer;

enum { TEXT = SPIRV_ANNOTATE_FORMAT_TEXT, AUTO = SPIRV_ANNOTATE_FORM_AUTO, UNKNOWN = 99 };

// What the latest call gave.
static Buffer output, message;

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define RESULTS &output, &message
#define CALL(status, call) (release(), EXPECT((call) == SPIRV_ANNOTATE_##status))
#define FAILS(status, cause, call) (CALL(status, call), EXPECT(!output.data && holds(message, cause)))

static void expect(int holds, const char *condition, int line) {
  if (holds) return;
  fprintf(stderr, "api.c:%d: expected %s\noutput: %s\nmessage: %s\n", line, condition,
          output.data ? (char *)output.data : "", message.data ? (char *)message.data : "");
  exit(1);
}

static void release(void) {
  spirv_annotate_free(&output);
  spirv_annotate_free(&message);
}

static int holds(Buffer text, const char *part) {
  return text.data && strlen((char *)text.data) == text.size && strstr((char *)text.data, part);
}

static int same(Buffer a, Buffer b) { return a.size == b.size && memcmp(a.data, b.data, a.size) == 0; }

static Buffer take_output(void) {
  Buffer taken = output;
  output = (Buffer){0};
  return taken;
}

// The block has no spare byte, so valgrind sees any read past its end.
static Buffer read_file(const char *path) {
  FILE *stream = fopen(path, "rb");
  EXPECT(stream && fseek(stream, 0, SEEK_END) == 0);
  Buffer file = {.size = (size_t)ftell(stream)};
  file.data = malloc(file.size);
  rewind(stream);
  EXPECT(file.data && fread(file.data, 1, file.size, stream) == file.size);
  fclose(stream);
  return file;
}

static int32_t lower(Buffer file, uint32_t format, uint32_t dialect, uint32_t sizeinfo) {
  return spirv_annotate_lower("scale.o", file.data, file.size, format, dialect, sizeinfo, RESULTS);
}

static int32_t apply(Buffer file, Buffer listing, uint32_t form) {
  return spirv_annotate_apply("scale.o", file.data, file.size, listing.data, listing.size, form, RESULTS);
}

static int32_t apply_allowing(Buffer file, Buffer listing, const char *allow) {
  return spirv_annotate_apply_allowing("scale.o", file.data, file.size, listing.data, listing.size, AUTO, allow, RESULTS);
}

static int32_t set(Buffer file, const char *rules, uint32_t form) {
  size_t size = rules ? strlen(rules) : 0;
  return spirv_annotate_set("scale.o", file.data, file.size, (const uint8_t *)rules, size, form, RESULTS);
}

static int32_t convert(Buffer file, uint32_t form) {
  return spirv_annotate_convert("scale.o", file.data, file.size, form, RESULTS);
}

static int32_t check(Buffer file, uint32_t format) {
  return spirv_annotate_check("scale.o", file.data, file.size, format, RESULTS);
}

static int32_t snapshot(Buffer file) { return spirv_annotate_snapshot("scale.o", file.data, file.size, RESULTS); }

// Replaces the latest output, an edited file, by its listing.
static void lower_output(uint32_t sizeinfo) {
  Buffer edited = take_output();
  CALL(OK, lower(edited, TEXT, SPIRV_ANNOTATE_DIALECT_FRONT_END, sizeinfo));
  spirv_annotate_free(&edited);
}

static void test_lower(Buffer file) {
  CALL(OK, lower(file, TEXT, SPIRV_ANNOTATE_DIALECT_FRONT_END, SPIRV_ANNOTATE_SIZEINFO_AUTO));
  EXPECT(holds(output, "{memory:MLAB}{sizeinfo:4,16}{numbanks:4}") && !message.data);
  CALL(OK, lower(file, SPIRV_ANNOTATE_FORMAT_JSON, SPIRV_ANNOTATE_DIALECT_TRANSLATOR, 0));
  EXPECT(holds(output, "\"scale.o\"") && holds(output, "{memory:MLAB}{numbanks:4}"));
}

static void test_apply_and_check(Buffer file) {
  CALL(OK, check(file, SPIRV_ANNOTATE_FORMAT_JSON));
  EXPECT(holds(output, "\"findings\""));

  CALL(OK, lower(file, TEXT, 0, 0));
  Buffer listing = take_output();
  CALL(OK, apply(file, listing, AUTO));
  EXPECT(same(output, file) && !message.data);

  memcpy(strstr((char *)listing.data, "{numbanks:4}"), "{numbanks:3}", 12);
  FAILS(FAILED, "power of two", apply(file, listing, AUTO));
  FAILS(BAD_ARGUMENT, "\"no-such-rule\"", apply_allowing(file, listing, "no-such-rule"));
  FAILS(BAD_ARGUMENT, "`allow` is null", apply_allowing(file, listing, NULL));
  CALL(OK, apply_allowing(file, listing, "not-power-of-two"));
  EXPECT(holds(message, "power of two"));
  Buffer broken = take_output();
  CALL(FOUND, check(broken, TEXT));
  EXPECT(holds(output, "not-power-of-two"));
  CALL(FOUND, check(broken, SPIRV_ANNOTATE_FORMAT_SARIF));
  EXPECT(holds(output, "\"2.1.0\""));
  spirv_annotate_free(&broken);

  memcpy(strstr((char *)listing.data, "{sizeinfo:4,16}"), "{sizeinfo:4,61}", 15);
  const uint32_t sources[] = {SPIRV_ANNOTATE_SIZEINFO_STORED, SPIRV_ANNOTATE_SIZEINFO_DERIVE};
  const char *const sizes[] = {"{sizeinfo:4,61}", "{sizeinfo:4,16}"};
  for (int i = 0; i < 2; ++i) {
    CALL(OK, apply_allowing(file, listing, "not-power-of-two, sizeinfo-mismatch"));
    lower_output(sources[i]);
    EXPECT(holds(output, sizes[i]));
  }
  spirv_annotate_free(&listing);
}

static void test_set(Buffer file) {
  CALL(OK, set(file, "[[rule]]\nvariable = 'gains'\nadd = '{pump:2}'", AUTO));
  EXPECT(output.size > file.size);
  lower_output(SPIRV_ANNOTATE_SIZEINFO_AUTO);
  EXPECT(holds(output, "{pump:2}"));

  FAILS(FAILED, "matches nothing", set(file, "[[rule]]\nvariable = 'absent'\nadd = 'hot'", AUTO));
  const char *three = "[[rule]]\nvariable = 'gains'\nadd = '{numbanks:3}'";
  FAILS(FAILED, "power of two", set(file, three, AUTO));
  CALL(OK, spirv_annotate_set_allowing("scale.o", file.data, file.size, (const uint8_t *)three, strlen(three), AUTO,
                                       "not-power-of-two", RESULTS));
  FAILS(FAILED, "line 1", set(file, "[[rule", AUTO));

  CALL(OK, set(file, "[[rule]]\nvariable = 'gains'\nremove = ['numbanks', 'memory']", AUTO));
  Buffer plain = take_output();
  CALL(OK, set(plain, "[[rule]]\nvariable = 'gains'\nadd = '{pump:2}'", SPIRV_ANNOTATE_FORM_STRINGS));
  lower_output(SPIRV_ANNOTATE_SIZEINFO_AUTO);
  EXPECT(holds(output, "form strings"));
  spirv_annotate_free(&plain);
}

static void test_convert(Buffer file) {
  CALL(OK, convert(file, SPIRV_ANNOTATE_FORM_NATIVE));
  EXPECT(same(output, file));
  CALL(OK, convert(file, SPIRV_ANNOTATE_FORM_STRINGS));
  lower_output(SPIRV_ANNOTATE_SIZEINFO_AUTO);
  EXPECT(holds(output, "form strings"));
}

static void test_snapshot(Buffer file) {
  CALL(OK, snapshot(file));
  EXPECT(holds(output, "  variable gains = {memory:MLAB}{sizeinfo:4,16}{numbanks:4}\n") && !message.data);
  Buffer native = take_output();
  CALL(OK, convert(file, SPIRV_ANNOTATE_FORM_STRINGS));
  Buffer converted = take_output();
  CALL(OK, snapshot(converted));
  EXPECT(same(output, native));
  spirv_annotate_free(&native);
  spirv_annotate_free(&converted);
}

static void expect_every_job_to_fail(Buffer file, int32_t status, const char *cause) {
  for (int job = 0; job < 6; ++job) {
    release();
    int32_t got = job == 0   ? lower(file, TEXT, 0, 0)
                  : job == 1 ? apply(file, (Buffer){(uint8_t *)"", 0}, AUTO)
                  : job == 2 ? set(file, "", AUTO)
                  : job == 3 ? convert(file, SPIRV_ANNOTATE_FORM_NATIVE)
                  : job == 4 ? snapshot(file)
                             : check(file, TEXT);
    EXPECT(got == status && !output.data && !output.size && holds(message, cause));
  }
}

static void test_bad_buffers(Buffer file) {
  expect_every_job_to_fail((Buffer){NULL, file.size}, SPIRV_ANNOTATE_BAD_ARGUMENT, "`file` is null");
  expect_every_job_to_fail((Buffer){file.data, SIZE_MAX}, SPIRV_ANNOTATE_BAD_ARGUMENT, "cannot hold");
  expect_every_job_to_fail((Buffer){file.data, 0}, SPIRV_ANNOTATE_FAILED, "empty");
  expect_every_job_to_fail((Buffer){file.data, 3}, SPIRV_ANNOTATE_FAILED, "cut short");
  expect_every_job_to_fail((Buffer){file.data, file.size - 1}, SPIRV_ANNOTATE_FAILED, "cut short");

  FAILS(BAD_ARGUMENT, "`listing` is null", apply(file, (Buffer){0}, AUTO));
  FAILS(BAD_ARGUMENT, "`rules` is null", set(file, NULL, AUTO));
  FAILS(BAD_ARGUMENT, "`name` is null", spirv_annotate_check(NULL, file.data, file.size, TEXT, RESULTS));
  FAILS(BAD_ARGUMENT, "`output` is null", spirv_annotate_check("", file.data, file.size, TEXT, NULL, &message));
  CALL(FAILED, spirv_annotate_check("", file.data, 3, TEXT, &output, NULL));
}

static void test_bad_choices(Buffer file) {
  FAILS(BAD_ARGUMENT, "format", lower(file, SPIRV_ANNOTATE_FORMAT_SARIF, 0, 0));
  FAILS(BAD_ARGUMENT, "dialect", lower(file, TEXT, UNKNOWN, 0));
  FAILS(BAD_ARGUMENT, "sizeinfo", lower(file, TEXT, 0, UNKNOWN));
  FAILS(BAD_ARGUMENT, "form", apply(file, file, UNKNOWN));
  FAILS(BAD_ARGUMENT, "form", set(file, "", UNKNOWN));
  FAILS(BAD_ARGUMENT, "form", convert(file, AUTO));
  FAILS(BAD_ARGUMENT, "format", check(file, UNKNOWN));
}

static void test_free(Buffer file) {
  CALL(OK, lower(file, TEXT, 0, 0));
  spirv_annotate_free(&output);
  EXPECT(!output.data && !output.size);
  spirv_annotate_free(&output);
  spirv_annotate_free(NULL);
}

int main(void) {
  Buffer file = read_file("containers/scale.hw.o");
  test_lower(file);
  test_apply_and_check(file);
  test_set(file);
  test_convert(file);
  test_snapshot(file);
  test_bad_buffers(file);
  test_bad_choices(file);
  test_free(file);
  free(file.data);
  return 0;
}
