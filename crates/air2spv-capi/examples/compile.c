// Compiles one function of a library to a SPIR-V file, and plans a dispatch of 1000 threads.
//
//     cc compile.c $(pkg-config --cflags --libs air2spv) -o compile
//     ./compile INPUT FUNCTION OUT.spv [ID VALUE]...

#include <air2spv.h>
#include <stdio.h>
#include <stdlib.h>

// Ends the program with the error's code.
static void check(Air2spvError *error) {
    if (error) {
        int code = air2spv_error_code(error);
        fprintf(stderr, "error: %s\n", air2spv_error_message(error));
        air2spv_error_free(error);
        exit(code);
    }
}

static void check_file(bool done, const char *path) {
    if (!done) {
        perror(path);
        exit(100);
    }
}

static uint8_t *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    check_file(file && fseek(file, 0, SEEK_END) == 0, path);
    *size = (size_t)ftell(file);
    uint8_t *bytes = malloc(*size + 1);
    rewind(file);
    check_file(bytes && fread(bytes, 1, *size, file) == *size, path);
    fclose(file);
    return bytes;
}

static void write_module(const Air2spvShader *shader, const char *path) {
    size_t count = air2spv_shader_word_count(shader);
    FILE *file = fopen(path, "wb");
    check_file(file && fwrite(air2spv_shader_words(shader), 4, count, file) == count && fclose(file) == 0, path);
}

static void print_plan(const Air2spvShader *shader, const Air2spvOptions *options) {
    Air2spvDispatch dispatch = {.grid = {1000, 1, 1}, .threadgroup_size = {64, 1, 1}};
    Air2spvPlan *plan;
    check(air2spv_plan(shader, options, &dispatch, &plan));
    for (size_t i = 0; i < plan->constant_count; i++) {
        printf("constant %u = %u\n", plan->constants[i].id, plan->constants[i].value);
    }
    for (size_t i = 0; i < plan->step_count; i++) {
        const uint32_t *groups = plan->steps[i].group_count;
        printf("vkCmdDispatch(%u, %u, %u)\n", groups[0], groups[1], groups[2]);
    }
    air2spv_plan_free(plan);
}

int main(int argc, char **argv) {
    if (argc < 4 || argc % 2 != 0) {
        fprintf(stderr, "usage: %s INPUT FUNCTION OUT.spv [ID VALUE]...\n", argv[0]);
        return 100;
    }
    size_t size, index;
    uint8_t *bytes = read_file(argv[1], &size);
    Air2spvLibrary *library;
    check(air2spv_library_open(bytes, size, &library));
    check(air2spv_library_find(library, argv[2], &index));

    Air2spvOptions *options = air2spv_options_new();
    check(air2spv_options_target(options, "portable"));
    for (int i = 4; i < argc; i += 2) {
        check(air2spv_options_constant(options, argv[i], argv[i + 1]));
    }

    Air2spvCompiler *compiler = air2spv_compiler_new(64 << 20);
    Air2spvShader *shader;
    check(air2spv_compile(compiler, library, index, options, &shader));
    write_module(shader, argv[3]);
    fputs(air2spv_shader_reflection(shader), stdout);
    if (air2spv_library_stage(library, index) == AIR2SPV_STAGE_KERNEL) {
        print_plan(shader, options);
    }

    air2spv_shader_free(shader);
    air2spv_compiler_free(compiler);
    air2spv_options_free(options);
    air2spv_library_free(library);
    free(bytes);
    return 0;
}
