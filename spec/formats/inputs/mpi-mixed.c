/* Four ranks at 1 Gflop/s, so that 1e6 flops take 1 ms. Each part has one known wait. */
#include <mpi.h>
#include <unistd.h>
static char out[1 << 20], in[1 << 20];
int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int r, n, index, done = 0;
  MPI_Request q[2];
  MPI_Comm world = MPI_COMM_WORLD, half;
  MPI_Comm_rank(world, &r);
  MPI_Comm_size(world, &n);
  /* A ring of Sendrecv to which rank 1 comes 2 ms late. */
  if (r == 1) smpi_execute_flops(2e6);
  MPI_Sendrecv(out, 64, MPI_CHAR, (r + 1) % n, 1, in, 64, MPI_CHAR, (r + n - 1) % n, 1, world, MPI_STATUS_IGNORE);
  MPI_Barrier(world);
  /* Rank 0 waits for any of two messages, which are sent after 3 ms and 7 ms. */
  if (r == 0) {
    MPI_Irecv(in, 64, MPI_CHAR, 1, 2, world, q);
    MPI_Irecv(in + 64, 64, MPI_CHAR, 2, 2, world, q + 1);
    MPI_Waitany(2, q, &index, MPI_STATUS_IGNORE);
    MPI_Waitany(2, q, &index, MPI_STATUS_IGNORE);
  }
  if (r == 1 || r == 2) smpi_execute_flops(r == 1 ? 3e6 : 7e6), MPI_Send(out, 64, MPI_CHAR, 0, 2, world);
  MPI_Barrier(world);
  /* Rank 3 polls for a message that is sent after 1 ms, and waits for the next, 4 ms later. */
  if (r == 3) {
    MPI_Irecv(in, 64, MPI_CHAR, 0, 3, world, q);
    while (!done) MPI_Test(q, &done, MPI_STATUS_IGNORE);
    MPI_Irecv(in, 64, MPI_CHAR, 0, 3, world, q);
    MPI_Wait(q, MPI_STATUS_IGNORE);
  }
  if (r == 0) {
    smpi_execute_flops(1e6), MPI_Send(out, 64, MPI_CHAR, 3, 3, world);
    smpi_execute_flops(4e6), MPI_Send(out, 64, MPI_CHAR, 3, 3, world);
  }
  MPI_Barrier(world);
  /* Rank 2 sleeps for 6 ms before it receives, from any source, what rank 1 sends synchronously. */
  if (r == 1) MPI_Ssend(out, 64, MPI_CHAR, 2, 4, world);
  if (r == 2) usleep(6000), MPI_Recv(in, 64, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, world, MPI_STATUS_IGNORE);
  MPI_Barrier(world);
  /* With an argument, each half of the ranks reduces by itself, and the odd half starts 9 ms later. */
  if (argc > 1) {
    MPI_Comm_split(world, r % 2, r, &half);
    if (r % 2) smpi_execute_flops(9e6);
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, half);
    MPI_Sendrecv(out, 64, MPI_CHAR, 1 - r / 2, 5, in, 64, MPI_CHAR, 1 - r / 2, 5, half, MPI_STATUS_IGNORE);
    MPI_Iallreduce(out, in, 1, MPI_INT, MPI_SUM, world, q);
    MPI_Wait(q, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
  return 0;
}
