#include "calendar.h"

#include "token.h"

#define SECOND INT64_C(1000000000)

typedef struct {
    const char *at, *end;
} Scanner;

static bool digits_come(const Scanner *scanner, size_t skipped, size_t count) {
    bool come = (size_t)(scanner->end - scanner->at) >= skipped + count;
    for (size_t i = 0; come && i < count; i++) {
        come = is_digit(scanner->at[skipped + i]);
    }
    return come;
}

/* Takes one of the `marks`, or nothing if that is NULL, and then so many digits. Gives their value;
 * or -1, and takes nothing. */
static int take_part(Scanner *scanner, const char *marks, size_t count) {
    size_t skipped = marks != NULL;
    if (!digits_come(scanner, skipped, count) ||
        (marks && !(*scanner->at && strchr(marks, *scanner->at)))) {
        return -1;
    }
    scanner->at += skipped + count;
    return (int)short_number(load_word(scanner->at - count), count);
}

static int days_in_month(int year, int month) {
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month - 1] + (month == 2 && is_leap);
}

static int64_t days_before_year(int64_t year) {
    return 365 * (year - 1) + (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400;
}

/* In days since 1970. The basic form has no marks between its parts. */
static bool take_date(Scanner *scanner, bool is_basic, int64_t *days) {
    int year = take_part(scanner, NULL, 4);
    int month = take_part(scanner, is_basic ? NULL : "-", 2);
    int day = take_part(scanner, is_basic ? NULL : "-", 2);
    if (year < 1 || month < 1 || month > 12 || day < 1 || day > days_in_month(year, month)) {
        return false;
    }
    *days = days_before_year(year) - days_before_year(1970) + day - 1;
    for (int earlier = 1; earlier < month; earlier++) {
        *days += days_in_month(year, earlier);
    }
    return true;
}

static int64_t take_fraction(Scanner *scanner, bool has_decimal_comma) {
    int64_t nanoseconds = 0;
    int64_t worth = SECOND / 10;
    int digit = take_part(scanner, has_decimal_comma ? ".," : ".", 1);
    for (; digit >= 0; digit = take_part(scanner, NULL, 1), worth /= 10) {
        nanoseconds += digit * worth;
    }
    return nanoseconds;
}

/* In nanoseconds ahead of UTC. */
static bool take_zone(Scanner *scanner, int64_t *offset) {
    const char *sign = scanner->at;
    int hours = take_part(scanner, "+-", 2);
    if (hours < 0) {
        scanner->at += sign < scanner->end && (*sign | 0x20) == 'z';
        return true;
    }
    int minutes = take_part(scanner, digits_come(scanner, 0, 2) ? NULL : ":", 2);
    *offset = (*sign == '-' ? -60 : 60) * SECOND * (60 * hours + (minutes < 0 ? 0 : minutes));
    return hours < 24 && minutes < 60;
}

/* In nanoseconds from the date's midnight in UTC. A date that no time follows gets 0. */
static bool take_time(Scanner *scanner, bool is_basic, bool has_decimal_comma, int64_t *time) {
    Scanner before = *scanner;
    int hour = take_part(scanner, is_basic ? "Tt" : "Tt ", 2);
    int minute = hour < 0 ? -1 : take_part(scanner, is_basic ? NULL : ":", 2);
    if (minute < 0) {
        *scanner = before;
        return true;
    }
    int second = take_part(scanner, is_basic ? NULL : ":", 2);
    *time = SECOND * 60 * (60 * hour + minute);
    *time += second < 0 ? 0 : SECOND * second + take_fraction(scanner, has_decimal_comma);
    bool is_on_clock = (hour < 24 || *time == SECOND * 86400) && minute < 60 && second <= 60;
    int64_t offset = 0;
    bool has_zone = take_zone(scanner, &offset);
    *time -= offset;
    return is_on_clock && has_zone;
}

const char *read_iso8601(const char *at, const char *end, bool has_decimal_comma, int64_t *cell) {
    Scanner scanner = {at, end};
    bool is_basic = digits_come(&scanner, 0, 8);
    int64_t days = 0;
    int64_t time = 0;
    if (!take_date(&scanner, is_basic, &days) ||
        !take_time(&scanner, is_basic, has_decimal_comma, &time)) {
        return NULL;
    }
    Int128 instant = (Int128)days * 86400 * SECOND + time;
    *cell = (int64_t)instant;
    return int128_fits(TYPE_INT, instant) ? scanner.at : NULL;
}
