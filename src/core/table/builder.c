#include "lutra/builder.h"

void builder_add(Builder *builder, int64_t cell, bool present) {
    LIST_ADD(&builder->cells, cell);
    LIST_ADD(&builder->present, present);
}

void builder_to_float(Builder *builder) {
    int64_t *cells = builder->cells.items;
    for (size_t row = 0; row < builder->cells.count; row++) {
        cells[row] = float_cell((double)cells[row]);
    }
    builder->type = TYPE_FLOAT;
}

void builder_to_text(Builder *builder) {
    int64_t *cells = builder->cells.items;
    Buffer text = {0};
    for (size_t row = 0; row < builder->cells.count; row++) {
        text.length = 0;
        cell_append(&text, builder->type, NULL, cells[row]);
        cells[row] = symbol_intern(buffer_text(&text));
    }
    buffer_free(&text);
    builder->type = TYPE_SYMBOL;
}

Column builder_column(const Builder *builder) {
    Column column = column_of_type(builder->type, builder->cells.count);
    for (size_t row = 0; row < column.count; row++) {
        column_set(&column, row, builder->cells.items[row], builder->present.items[row]);
    }
    return column;
}

void builder_free(Builder *builder) {
    LIST_FREE(&builder->cells);
    LIST_FREE(&builder->present);
}
