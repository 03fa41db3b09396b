#include "lutra/builder.h"

#include "lutra/write.h"

void builder_add(Builder *builder, int64_t cell, bool present) {
    buffer_add(&builder->cells, (Text){(const char *)&cell, sizeof cell});
    buffer_add_byte(&builder->nulls, (char)!present);
}

void builder_to_float(Builder *builder) {
    int64_t *cells = (void *)builder->cells.data;
    for (size_t row = 0; row < builder->nulls.length; row++) {
        cells[row] = float_cell((double)cells[row]);
    }
    builder->type = TYPE_FLOAT;
}

void builder_to_text(Builder *builder) {
    int64_t *cells = (void *)builder->cells.data;
    Buffer text = {0};
    for (size_t row = 0; row < builder->nulls.length; row++) {
        text.length = 0;
        write_plain(&text, builder->type, NULL, cells[row]);
        cells[row] = symbol_intern(buffer_text(&text));
    }
    buffer_free(&text);
    builder->type = TYPE_SYMBOL;
}

Column builder_column(const Builder *builder) {
    const int64_t *cells = (const void *)builder->cells.data;
    Column column = column_of_type(builder->type, builder->nulls.length);
    for (size_t row = 0; row < column.count; row++) {
        column_set(&column, row, cells[row], !builder->nulls.data[row]);
    }
    return column;
}

void builder_free(Builder *builder) {
    buffer_free(&builder->cells);
    buffer_free(&builder->nulls);
}
