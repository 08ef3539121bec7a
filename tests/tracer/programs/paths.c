/* Reach one call by every path of left and right, again and again. Its incx is the path: a 1, then a bit for each turn.
 * With an argument, two frames change their sizes by opposite amounts, so that the call's own frame stays in place. */
#include <alloca.h>
#include <string.h>

enum { TURNS = 5, ROUNDS = 8, ROOM = 512 };

double cblas_ddot(int, double *, int, double *, int);
void turn(int path, int turns_left);

static volatile int shift;

__attribute__((noipa)) static void scribble(char *room, int size, int value) { memset(room, value, size); }

__attribute__((noipa)) void bottom(int path)
{
    static double x[1];
    scribble(alloca(ROOM - shift), ROOM - shift, path + shift);
    cblas_ddot(1, x, path, x, 1);
}

__attribute__((noipa)) void left(int path, int turns_left) { turn(path, turns_left); }
__attribute__((noipa)) void right(int path, int turns_left) { turn(path, turns_left); }

__attribute__((noipa)) void turn(int path, int turns_left)
{
    if (!turns_left)
        bottom(path);
    else
        (path >> (turns_left - 1) & 1 ? right : left)(path, turns_left - 1);
}

__attribute__((noipa)) void top(int path)
{
    scribble(alloca(ROOM + shift), ROOM + shift, path);
    turn(path, TURNS);
}

int main(int argc, char **argv)
{
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < 1 << TURNS; i++) {
            shift = argc > 1 ? 16 * ((round + i / 3) % 8) : 0;
            top(1 << TURNS | (i * (2 * round + 1)) % (1 << TURNS)); /* each round in another order */
        }
}
