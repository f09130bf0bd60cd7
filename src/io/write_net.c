/* A fabric as an ibsim net file. */
#include <inttypes.h>

#include "base/util.h"
#include "io/dump.h"

/* Without the comment ibsim warns, and makes the link 4x SDR. */
static void end_port_line(FILE *file, uint32_t rate, uint8_t speed)
{
    struct gl_link_mode mode = {1, speed};

    mode.lanes = (uint8_t)(rate / gl_link_rate(mode));
    (void)fprintf(file, "\t# lid 0 %ux%s\n", mode.lanes,
                  gl_speed_name(mode.speed));
}

static void end_host_line(FILE *file, uint8_t speed)
{
    end_port_line(file, gl_link_rate((struct gl_link_mode){4, speed}), speed);
}

static void write_switch(FILE *file, const struct gl_fabric *fabric,
                         gl_switch_id sw, uint8_t speed)
{
    unsigned host = 0;

    (void)fprintf(file, "\nswitchguid=0x%" PRIx64 "\nSwitch\t%u \"S%u\"\n",
                  fabric->switches[sw].guid,
                  GL_MAX(fabric->switches[sw].n_ports, 1U), sw);
    GL_FOR_EACH_END (end, fabric, sw) {
        if (!fabric->ends[end].port)
            continue;
        (void)fprintf(file, "[%u]\t\"H%u_%u\"[1]", fabric->ends[end].port, sw,
                      host++);
        end_host_line(file, speed);
    }
    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
        const struct gl_channel *channel = &fabric->channels[ch];

        (void)fprintf(file, "[%u]\t\"S%u\"[%u]", channel->from_port,
                      channel->to, channel->to_port);
        end_port_line(file, channel->rate, speed);
    }
}

static void write_hosts(FILE *file, const struct gl_fabric *fabric,
                        gl_switch_id sw, const struct gl_hardware *hardware)
{
    unsigned host = 0;

    GL_FOR_EACH_END (id, fabric, sw) {
        const struct gl_end *end = &fabric->ends[id];

        if (!end->port)
            continue;
        (void)fprintf(file, "\ncaguid=0x%" PRIx64 "\nHca\t1 \"H%u_%u\"",
                      end->guid - 1, sw, host++);
        if (hardware->adapters && hardware->adapters[id].server)
            (void)fprintf(file, "\t# \"node%04u mlx5_%u\"",
                          hardware->adapters[id].server,
                          hardware->adapters[id].rail);
        (void)fprintf(file, "\n[1]\t\"S%u\"[%u]", sw, end->port);
        end_host_line(file, hardware->speed);
    }
}

void gl_write_net(FILE *file, const struct gl_fabric *fabric,
                  const struct gl_hardware *hardware)
{
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        write_switch(file, fabric, sw, hardware->speed);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        write_hosts(file, fabric, sw, hardware);
}
