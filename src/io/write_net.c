/* A fabric as an ibsim net file. */
#include <inttypes.h>

#include "base/util.h"
#include "io/dump.h"

/* Without the comment ibsim warns, and makes the link 4x SDR. */
static void end_port_line(FILE *file, uint32_t rate)
{
    struct gl_link_mode mode = gl_link_mode_of_rate(rate);

    (void)fprintf(file, "\t# lid 0 %ux%s\n", mode.lanes,
                  gl_speed_name(mode.speed));
}

static void write_switch(FILE *file, const struct gl_fabric *fabric,
                         gl_switch_id sw, uint32_t host_rate)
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
        end_port_line(file, host_rate);
    }
    GL_FOR_EACH_OUT_CHANNEL (ch, fabric, sw) {
        const struct gl_channel *channel = &fabric->channels[ch];

        (void)fprintf(file, "[%u]\t\"S%u\"[%u]", channel->from_port,
                      channel->to, channel->to_port);
        end_port_line(file, channel->rate);
    }
}

static void write_hosts(FILE *file, const struct gl_fabric *fabric,
                        gl_switch_id sw, uint32_t host_rate)
{
    unsigned host = 0;

    GL_FOR_EACH_END (id, fabric, sw) {
        const struct gl_end *end = &fabric->ends[id];

        if (!end->port)
            continue;
        (void)fprintf(file,
                      "\ncaguid=0x%" PRIx64 "\nHca\t1 \"H%u_%u\"\n"
                      "[1]\t\"S%u\"[%u]",
                      end->guid - 1, sw, host++, sw, end->port);
        end_port_line(file, host_rate);
    }
}

void gl_write_net(FILE *file, const struct gl_fabric *fabric)
{
    uint32_t host_rate = gl_link_rate((struct gl_link_mode){4, GL_SDR});

    for (gl_channel_id ch = 0; ch < fabric->n_channels; ch++)
        host_rate = GL_MAX(host_rate, fabric->channels[ch].rate);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        write_switch(file, fabric, sw, host_rate);
    for (gl_switch_id sw = 0; sw < fabric->n_switches; sw++)
        write_hosts(file, fabric, sw, host_rate);
}
