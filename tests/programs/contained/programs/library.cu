#include <cassert>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

struct Node { int key; Node *next; };
struct Point { double x, y; Point(double x, double y) : x(x), y(y) {} };

static const char *names[] = {"zero", "one", "two"};
int first_random = rand();
int squares[5] = {0, 1, 4};

int ticket() {
    static int next = squares[2] + 1;
    return next++;
}

int main(int argc, char **argv) {
    printf("%d %d %s %s\n", first_random, rand(), names[argc], __func__);
    srand(4000000000u);
    printf("%d ", rand());
    srand48(7);
    printf("%.9f\n", drand48());
    printf("%d ", ticket());
    printf("%d\n", ticket());

    char text[32];
    int length = snprintf(text, 8, "%s-%05.1f", "ab", 2.25);
    strcat(text, "!");
    printf("%s %d %zu %d [%-5s] %.2s %c%%\n", text, length, strlen(text), strcmp(text, "b") < 0, "x", "abc", 'q');
    char *end;
    long hex = strtol("0x1fz", &end, 0);
    printf("%ld %s %d %g %d\n", hex, end, atoi(" -12abc"), atof("1e-3"), atoi("x"));
    printf("%llu %u %ld %f\n", 0ULL - argc, 0u - argc, lround(2.5 * argc), sqrt(2.0f * argc));

    Node *list = NULL;
    for (int k = 0; k < 4; k++) list = new Node{k * k, list};
    for (Node *at = list; at; at = at->next) printf("%d ", at->key);
    Point *point = new Point(1.5, 2);
    int *boxed = new int(7), *zeros = new int[argc + 2]();
    float **rows = new float *[2];
    rows[1] = (float *)calloc(2, sizeof(float));
    rows[1][1] = 3;
    rows[1] = (float *)realloc(rows[1], 64);
    double (*grid)[3] = new double[2][3];
    grid[1][2] = 8;
    printf("%g %d %d %g %g\n", point->x * point->y, *boxed, zeros[2], rows[1][1], grid[1][2]);
    delete point;
    delete[] zeros;

    int numbers[4] = {1, 2, 3, 4};
    memmove(numbers + 1, numbers, 3 * sizeof(int));
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            if (numbers[i] + numbers[j] == 5) {
                printf("%d %d\n", i, j);
                goto done;
            }
    puts("none");
done:
    assert(scanf("%d", numbers) == EOF);
    return 0;
}
