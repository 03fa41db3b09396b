/* What a template gives for each row, as a column. */
#include "lutra/parallel.h"
#include "render.h"

typedef struct {
    const Layout *layout;
    Symbol *texts;
} Formatting;

static void format_rows(void *context, Range rows) {
    const Formatting *job = context;
    Renderer renderer = {.layout = job->layout, .before = TEXT(""), .after = TEXT("")};
    for (; rows.start < rows.end; rows.start++) {
        job->texts[rows.start] = symbol_intern(rendered(&renderer, rows));
    }
    renderer_free(&renderer);
}

Column layout_texts(const Layout *layout) {
    Column texts = column_of_type(TYPE_SYMBOL, layout->rows);
    parallel_for_rows((Range){0, layout->rows}, format_rows, &(Formatting){layout, texts.cells});
    return texts;
}
